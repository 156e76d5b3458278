#include "debug/v8/maglev.h"

#include "debug/v8/positions.h"

#include <string.h>

enum { MAX_CALLS = 1 << 18 };

/* The sizes are in bytes. An entry has a return address, the number of a deoptimisation plus one,
 * the address that the first is changed to if that happens, a byte, and a set of registers. */
struct table_shape {
    uint32_t count;
    size_t address_size, number_size, entry_size;
};

static struct table_shape shape_of(const uint8_t *header) {
    uint32_t words[MAGLEV_HEADER_SIZE / sizeof(uint32_t)];
    memcpy(words, header, sizeof words);
    uint32_t sizes = words[2];
    struct table_shape shape = {words[1], sizes >> 4 & 7, sizes >> 7 & 7, 0};
    shape.entry_size = 2 * shape.address_size + shape.number_size + 1 + (sizes >> 1 & 7);
    bool deoptimises = sizes & 1;
    return deoptimises && shape.count <= MAX_CALLS ? shape : (struct table_shape){0};
}

size_t maglev_table_size(const uint8_t header[MAGLEV_HEADER_SIZE]) {
    struct table_shape shape = shape_of(header);
    return shape.count ? MAGLEV_HEADER_SIZE + shape.count * shape.entry_size : 0;
}

static uint64_t load(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

bool maglev_find_call(const struct buffer *table, uint64_t return_offset, uint32_t *out) {
    if (table->size < MAGLEV_HEADER_SIZE || table->size < maglev_table_size(table->data))
        return false;
    struct table_shape shape = shape_of(table->data);
    for (size_t i = 0; i < shape.count; i++) {
        const uint8_t *entry = table->data + MAGLEV_HEADER_SIZE + i * shape.entry_size;
        const uint8_t *number = entry + shape.address_size;
        *out = (uint32_t)load(number, shape.number_size) - 1;
        if (*out != UINT32_MAX &&
            (load(entry, shape.address_size) == return_offset ||
             load(number + shape.number_size, shape.address_size) == return_offset + 1))
            return true;
    }
    return false;
}

/* How many operands each opcode has. A byte beyond them is a short form of the last. */
static const uint8_t operand_counts[] = {
    6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3, 3, 1, 1, 1, 0, 1, 1, 1,
    1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1,
};

enum {
    LAST_FRAME = 1, /* of the interpreter */
    FIRST_BEGIN = 14,
    LAST_BEGIN = 15,
    REPEAT = ARRAY_LENGTH(operand_counts) - 1, /* what an earlier translation has at this index */
};

struct operation {
    uint8_t code;
    uint64_t operands[2];
};

static bool read_operation(const struct buffer *bytes, size_t *at, struct operation *out) {
    *out = (struct operation){.code = bytes->data[(*at)++]};
    if (out->code > REPEAT) {
        *out = (struct operation){REPEAT, {out->code - (REPEAT + 1U)}};
        return true;
    }
    for (size_t i = 0; i < operand_counts[out->code]; i++) {
        uint64_t unused = 0;
        if (!v8_read_number(bytes, at,
                            i < ARRAY_LENGTH(out->operands) ? &out->operands[i] : &unused))
            return false;
    }
    return true;
}

static bool begins(const struct operation *operation) {
    return operation->code >= FIRST_BEGIN && operation->code <= LAST_BEGIN;
}

static bool read_translation(const struct buffer *bytes, size_t at, const struct buffer *basis,
                             struct buffer *out) {
    struct operation operation;
    while (at < bytes->size) {
        if (!read_operation(bytes, &at, &operation))
            return false;
        if (begins(&operation) != !out->size)
            return out->size > 0;
        if (operation.code != REPEAT)
            buffer_append(out, &operation, sizeof operation);
        else if (out->size < basis->size &&
                 operation.operands[0] <= (basis->size - out->size) / sizeof operation)
            buffer_append(out, basis->data + out->size, operation.operands[0] * sizeof operation);
        else
            return false;
    }
    return out->size > 0;
}

bool maglev_read_frames(const struct buffer *translations, size_t start, struct buffer *out) {
    AUTO_BUFFER struct buffer basis = {0};
    AUTO_BUFFER struct buffer list = {0};
    struct operation first;
    size_t at = start;
    if (start >= translations->size || !read_operation(translations, &at, &first))
        return false;
    uint64_t distance = first.operands[0];
    if ((distance &&
         !read_translation(translations, start - distance, &(struct buffer){0}, &basis)) ||
        !read_translation(translations, start, &basis, &list))
        return false;
    const struct operation *operations = (const struct operation *)list.data;
    for (size_t i = 0; i < BUFFER_COUNT(&list, first); i++) {
        /* The lowest bit of each is its sign. */
        struct maglev_frame frame = {operations[i].operands[1] >> 1,
                                     operations[i].operands[0] >> 1};
        if (operations[i].code <= LAST_FRAME)
            buffer_append(out, &frame, sizeof frame);
    }
    return true;
}
