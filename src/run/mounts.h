/* The images that a run has besides its root, and where the guest finds them. */
#pragma once

#include "machine/machine.h"
#include "run/fields.h"

enum { MAX_MOUNTS = MACHINE_MAX_IMAGES - 1 };

struct mount {
    char *path; /* in the guest: absolute, and without ".", ".." or a needless slash */
    struct digest image;
    bool is_file; /* the image holds one file, which is what appears at `path` */
    bool read_only;
};

/* In order of path, so a mount follows any that it is inside. A zeroed list is empty. */
struct mounts {
    struct mount items[MAX_MOUNTS];
    size_t count;
};

/* Adds a copy, in place of any mount with the same path. Fails if there is no room. */
bool mounts_set(struct mounts *mounts, const struct mount *mount, struct error *err);
struct mounts mounts_copy(const struct mounts *mounts);
void mounts_free(struct mounts *mounts);

void mounts_to_fields(const struct mounts *mounts, struct fields *out);
bool mounts_from_fields(struct mounts *out, const struct fields *fields, struct error *err);
