/* An image kept as its differences from a whole one, so that changing one file of a large directory
 * does not copy all the others. It has the bytes, and so the name, that the whole image would have.
 *
 * The file holds the blocks that are new, then the extents that make up the image in order, then a
 * trailer that names the base. The base is never a patch itself. */
#pragma once

#include "base/file.h"
#include "input/content.h"
#include "input/progress.h"

#define PATCH_SUFFIX ".patch"
#define WHOLE_SUFFIX ".erofs"

/* A smaller image is quick to write whole. */
enum { PATCH_MIN_BASE_BLOCKS = 4096, PATCH_MILESTONES = 64 };

/* How far hashing had got at even steps through a superblock and the base's blocks after it. */
struct milestones {
    struct digest superblock;
    uint64_t spacing, count;
    struct hasher reached[PATCH_MILESTONES]; /* the first is one step in */
};

/* What is known while an image is written. A zeroed one makes a whole image. */
struct patch {
    bool has_base;
    struct digest base;
    /* Where the base has each of the host's files; without one, where this image has. */
    struct buffer placements;
    struct milestones milestones;
    struct buffer base_sums;
    struct buffer extents;
    uint32_t own_blocks, borrowed_blocks; /* that the extents cover */
};

#define AUTO_PATCH CLEANUP(patch_free)
void patch_free(struct patch *patch);

/* Notes a file that has been written without holes. */
void patch_place(struct patch *patch, const struct content *content, uint32_t first_block);

/* Returns whether the base has this version of the file, which then follows the first `own_blocks`
 * new blocks. */
bool patch_borrow(struct patch *patch, const struct content *content, uint32_t own_blocks);

/* Ends the image, to which `own_blocks` have been written. */
bool patch_finish(struct patch *patch, int fd, uint32_t own_blocks, struct error *err);

/* Hashes the image that has just been written to `path`, using and updating the milestones, and
 * gives its sums. If the base turns out to be damaged, the error's code is EAGAIN. */
bool patch_hash_new(struct patch *patch, const char *path, struct progress *progress,
                    struct digest *out, struct buffer *sums, struct error *err);
/* Hashes any mapped file from its start, without keeping it resident. `sums` is empty or NULL. */
bool patch_hash(const struct mapped_file *file, struct progress *progress, struct digest *out,
                struct buffer *sums, struct error *err);

bool patch_is_path(const char *path);

/* Each of these reads the patch at `path`, whose base is in the same folder. */
bool patch_read_base(const char *path, struct digest *base, struct error *err);
bool patch_map(struct mapped_file *out, const char *path, struct error *err);
