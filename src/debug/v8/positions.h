/* Decodes the tables that lead from an instruction or a bytecode to a place in a script. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

enum { V8_NO_POSITION = -1, V8_NOT_INLINED = -1 };

struct v8_position {
    int32_t offset;   /* in the script's UTF-16 text, or V8_NO_POSITION */
    int32_t inlining; /* the index of the inlined call that it is in, or V8_NOT_INLINED */
};

/* Such tables have seven bits of a number to a byte, the lowest first. */
bool v8_read_number(const struct buffer *table, size_t *at, uint64_t *out);

struct v8_position v8_position_unpack(uint64_t bits);

/* Of the last entry at or before `code_offset`. `major` is V8's version. */
struct v8_position v8_position_find(const struct buffer *table, int major, uint64_t code_offset);

/* The size of each bytecode, in three rows for the widths of operands. */
struct v8_bytecode_sizes {
    const uint8_t *rows;
    size_t count; /* in a row; 0 if the table is not known */
};

/* For baseline code, whose table has the size of what was compiled from each bytecode. Gives the
 * offset of the bytecode that the instruction at `code_offset` belongs to. */
bool v8_baseline_find(const struct buffer *table, const struct buffer *bytecode,
                      struct v8_bytecode_sizes sizes, uint64_t code_offset, uint64_t *out);
