/* In Node 24, what Maglev compiles has no table of positions. But at each call it says how to
 * deoptimise, which is by making an interpreter's frame for every function that is running. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

enum { MAGLEV_FIRST_MAJOR = 13, MAGLEV_HEADER_SIZE = 16 };

/* The table of calls follows the instructions. This gives its size from its header, or else 0. */
size_t maglev_table_size(const uint8_t header[MAGLEV_HEADER_SIZE]);

/* Gives the number of the deoptimisation for the call that returns to this offset in the code. */
bool maglev_find_call(const struct buffer *table, uint64_t return_offset, uint32_t *out);

struct maglev_frame {
    uint64_t literal; /* the index of its function */
    uint64_t bytecode_offset;
};

/* Appends each frame of the translation that begins at `start`, the outermost first. */
bool maglev_read_frames(const struct buffer *translations, size_t start, struct buffer *out);
