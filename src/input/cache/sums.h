/* A quick checksum for each block of a stored file, so that the bytes that a run uses can be
 * checked without reading the rest. Sums are made only from bytes that have matched the file's
 * name, and can always be made again. A mismatch may be damage to either, and the name decides
 * which. */
#pragma once

#include "base/file.h"

#define SUMS_SUFFIX ".sums"

enum { SUMS_BLOCK_SIZE = 4096, SUM_SIZE = sizeof(uint64_t) };

/* How many bytes the sums of this many take. */
uint64_t sums_size_for(uint64_t size);

/* In both, `data` starts at the start of a block, and ends at the end of one or of the file. */
void sums_append(struct buffer *sums, const uint8_t *data, size_t size);
bool sums_match(const uint8_t *sums, const uint8_t *data, size_t size);

/* Whether `path` holds as many sums as a file of this size has. */
bool sums_are_stored(const char *path, uint64_t size);
/* A failure only means that the file is read whole next time too. */
void sums_save(const char *path, const struct buffer *sums);
