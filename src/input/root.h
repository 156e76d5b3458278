/* Turns a source of the guest's files into an image. The source is a directory, a tar, a container
 * image or an erofs image. The result is one erofs image in the home's `images` folder, named by
 * the SHA-256 of its bytes.
 *
 * The same files give the same image, whoever asks and on whatever host. An image appears under
 * its name only when it is whole and on disk, and any number of processes may share a home. */
#pragma once

#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"
#include "input/progress.h"

/* A zeroed one is empty. */
struct root_image {
    struct digest digest;
    char *path;
    char *settings; /* of a container image, for container_settings_parse(); or NULL */
};

#define AUTO_ROOT_IMAGE CLEANUP(root_image_free)

enum root_use {
    ROOT_MAIN,
    ROOT_MOUNTED,
    ROOT_FILE, /* mounted as it is, in an image that holds nothing else */
};

struct root_source {
    const char *path; /* or PATH:NAME, for one of the container images in PATH */
    enum root_use use;
    uint64_t epoch; /* unless it is 0, newer files are backdated: see dates_backdate() */
};

/* Finds or makes the image of `source`. `home` must exist, and is left out of a directory that
 * contains it. The caller owns *out. */
bool root_prepare(struct root_image *out, const char *home, const struct root_source *source,
                  struct progress_listener progress, struct error *err);

/* Whether `path` is a regular file, and unless `even_archive`, neither a tar nor an erofs image. */
bool root_is_lone_file(const char *path, bool even_archive);

/* Finds an image that was prepared earlier, and reads it through only if something has written to
 * it since. The caller owns *out. */
bool root_find(struct root_image *out, const char *home, const struct digest *digest,
               struct error *err);

/* The image's bytes, however it is kept. */
bool root_map(struct mapped_file *out, const char *path, struct error *err);

/* Reads the whole image, and fails if it no longer has the bytes that its name promises. */
bool root_verify(const struct root_image *image, struct error *err);

void root_image_free(struct root_image *image);
