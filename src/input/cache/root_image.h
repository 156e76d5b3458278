/* Finds, maps and verifies an image in the home. cache.c defines these. */
#pragma once

#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"

/* A zeroed one is empty. */
struct root_image {
    struct digest digest;
    char *path;
    char *settings; /* of a container image, for container_settings_parse(); or NULL */
};

#define AUTO_ROOT_IMAGE CLEANUP(root_image_free)

/* Finds an image that was prepared earlier, and reads it through only if something has written to
 * it since. The caller owns *out. */
bool root_find(struct root_image *out, const char *home, const struct digest *digest,
               struct error *err);

/* The image's bytes, however it is kept. */
bool root_map(struct mapped_file *out, const char *path, struct error *err);

/* Reads the whole image, and fails if it no longer has the bytes that its name promises. */
bool root_verify(const struct root_image *image, struct error *err);

void root_image_free(struct root_image *image);
