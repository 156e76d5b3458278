/* Holds the extended attributes of one file, in the form that the guest's overlay needs in the
 * image. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define XATTR_ACCESS_ACL "system.posix_acl_access"
#define XATTR_DEFAULT_ACL "system.posix_acl_default"

struct xattr {
    char *name;
    struct buffer value;
};

/* Sorted by name, each name once. A zeroed set is empty. */
struct xattrs {
    struct xattr *items;
    size_t count;
};

/* Adds or replaces one. A name from a namespace that erofs lacks, such as macOS's, is ignored. */
bool xattrs_set(struct xattrs *xattrs, const char *name, const void *value, size_t size,
                struct error *err);
bool xattrs_has(const struct xattrs *xattrs, const char *name);

/* Appends what follows an inode in an image: nothing at all for an empty set. */
void xattrs_encode(const struct xattrs *xattrs, struct buffer *out);
size_t xattrs_encoded_size(const struct xattrs *xattrs);

void xattrs_free(struct xattrs *xattrs);
