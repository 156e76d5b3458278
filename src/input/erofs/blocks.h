/* Writes the blocks of a new erofs image, in order. */
#pragma once

#include "base/buffer.h"
#include "input/cache/patch.h"
#include "input/content.h"
#include "input/erofs/format.h"

/* A file is stored in chunks of this size, and a chunk of zeros is left out. Images depend on it.
 */
enum { EROFS_CHUNK_BITS = 18, EROFS_CHUNK_SIZE = 1 << EROFS_CHUNK_BITS };

struct blocks {
    int fd;
    struct progress *progress;
    struct patch *patch;
    uint64_t written;
    struct buffer pending; /* whole blocks */
};

/* The number of the next block. */
uint32_t blocks_next(const struct blocks *blocks);
/* Fills the last block with zeros. */
bool blocks_append(struct blocks *blocks, const void *data, size_t size, struct error *err);
/* Appends a file. Its chunks are consecutive unless one is left out, in which case the empty *map
 * gets the first block of each. */
bool blocks_append_file(struct blocks *blocks, const struct content *content, int spool,
                        struct buffer *map, struct error *err);
/* Leaves a hole, after which something must be appended. */
bool blocks_skip_to(struct blocks *blocks, uint32_t block, struct error *err);
bool blocks_finish(struct blocks *blocks, struct error *err);
