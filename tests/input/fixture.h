/* Making sources, and turning them into images, in a test's scratch directory. */
#pragma once

#include "input/root.h"
#include "tests/input/image.h"
#include "tests/support/support.h"

/* An entry of a tar. Zeroed fields are absent, and a zeroed mode is a regular file's 0644. */
struct member {
    const char *path;
    mode_t mode;
    const char *text;
    const char *symlink;
    const char *hardlink;
    int64_t uid;
    int64_t gid;
    struct timespec mtime;
    dev_t device;
    const char *xattr;
    const char *xattr_value;
};

#define DIRECTORY (S_IFDIR | 0755)

/* Writes a pax archive. */
void put_members(const char *path, const struct member *members, size_t count);
#define PUT_TAR(path, ...)                                                                         \
    put_members(path, (struct member[]){__VA_ARGS__},                                              \
                sizeof((struct member[]){__VA_ARGS__}) / sizeof(struct member))

/* root_prepare() for the main root. */
bool prepare_root(struct root_image *out, const char *home, const char *source,
                  struct progress_listener progress, struct error *err);

/* These use the home "home". */
bool try_root(const char *source, struct error *err);
struct digest digest_of_root(const char *source);
void assert_same_root(const char *source, const char *other);
/* Also demands that no file is left behind. */
void assert_refused(const char *source, const char *text);

/* An image that fsck.erofs has passed. */
#define AUTO_IMAGE CLEANUP(file_unmap)
struct mapped_file open_root(const char *source);

struct image_file file_in(const struct mapped_file *image, const char *path);
void assert_text(const struct mapped_file *image, const char *path, const char *text);
void assert_names(const struct mapped_file *image, const char *path, const char *names);
void assert_xattrs(const struct mapped_file *image, const char *path, const char *xattrs);
