#include "debug/v8/positions.h"

/* Since this version, an entry also says whether a debugger can stop there. */
enum { FIRST_WITH_TWO_FLAGS = 14 };

enum { EXTERNAL_BIT = 1, OFFSET_BITS = 30, INLINING_BITS = 16 };

bool v8_read_number(const struct buffer *table, size_t *at, uint64_t *out) {
    *out = 0;
    for (unsigned shift = 0; *at < table->size && shift < 64; shift += 7) {
        uint8_t byte = table->data[(*at)++];
        *out |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return true;
    }
    return false;
}

/* Both fields are stored plus one. An external position is in V8's own source. */
struct v8_position v8_position_unpack(uint64_t bits) {
    int32_t offset = (int32_t)(bits >> 1 & ((1U << OFFSET_BITS) - 1));
    int32_t inlining = (int32_t)(bits >> (1 + OFFSET_BITS) & ((1U << INLINING_BITS) - 1));
    return (struct v8_position){bits & EXTERNAL_BIT ? V8_NO_POSITION : offset - 1, inlining - 1};
}

/* An entry has the distance in the code above its flags, and then the change of position, whose
 * lowest bit is the sign. The first distance is from one before the start. */
struct v8_position v8_position_find(const struct buffer *table, int major, uint64_t code_offset) {
    uint64_t bits = 0;
    uint64_t distance = 0;
    uint64_t change = 0;
    size_t at = 0;
    code_offset++;
    while (v8_read_number(table, &at, &distance) && v8_read_number(table, &at, &change)) {
        distance >>= major >= FIRST_WITH_TWO_FLAGS ? 2 : 1;
        if (distance > code_offset)
            break;
        code_offset -= distance;
        bits += change >> 1 ^ -(change & 1);
    }
    return v8_position_unpack(bits);
}

/* The first four bytecodes are prefixes, which widen the next one's operands to two bytes or four.
 */
static size_t bytecode_size(const struct buffer *bytecode, struct v8_bytecode_sizes sizes,
                            size_t at) {
    enum { PREFIXES = 4 };
    size_t prefix = bytecode->data[at] < PREFIXES;
    size_t row = prefix ? 1 + bytecode->data[at] % 2 : 0;
    if (at + prefix >= bytecode->size || bytecode->data[at + prefix] >= sizes.count)
        return 0;
    return prefix + sizes.rows[row * sizes.count + bytecode->data[at + prefix]];
}

/* The first entry is for the prologue. */
bool v8_baseline_find(const struct buffer *table, const struct buffer *bytecode,
                      struct v8_bytecode_sizes sizes, uint64_t code_offset, uint64_t *out) {
    size_t at = 0;
    uint64_t length = 0;
    *out = 0;
    for (bool is_prologue = true; *out < bytecode->size && v8_read_number(table, &at, &length);
         is_prologue = false) {
        if (code_offset < length)
            return true;
        code_offset -= length;
        size_t size = is_prologue ? 0 : bytecode_size(bytecode, sizes, *out);
        if (!size && !is_prologue)
            return false;
        *out += size;
    }
    return false;
}
