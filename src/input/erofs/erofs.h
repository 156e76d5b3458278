/* Erofs images: writing a tree as one, and checking one that came from elsewhere. */
#pragma once

#include "input/archive/stream.h"
#include "input/cache/patch.h"
#include "input/tree.h"

/* Writes to the empty file `fd`. The bytes depend on nothing but what the guest can see of the
 * tree: not on the order in which it was filled, nor on where its contents were. */
bool erofs_write(const struct tree *tree, int fd, struct patch *patch, struct progress *progress,
                 struct error *err);

bool erofs_has_magic(struct stream_bytes head);

/* Confirms that the guest can mount the image in `fd`, and that none of it is missing. It looks at
 * the superblock and the root, not at every file. */
bool erofs_check(int fd, struct error *err);

/* The superblock's checksum, given an image's first block. */
uint32_t erofs_checksum(const uint8_t *block, size_t block_size);
