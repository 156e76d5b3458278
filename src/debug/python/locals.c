#include "debug/python/locals.h"

enum { MAX_LOCALS = 1 << 10 };
enum { CODE_IS_FUNCTION = 1 << 0, CODE_HAS_ARGS = 1 << 2, CODE_HAS_KWARGS = 1 << 3 };
enum { KIND_CELL = 0x40, KIND_FREE = 0x80 };

static uint64_t argument_count(const struct python *py, uint64_t code) {
    int32_t flags = python_int32(py, code, py->layout.code_flags);
    return (uint64_t)python_int32(py, code, py->layout.code_positional_count) +
           (uint64_t)python_int32(py, code, py->layout.code_keyword_count) +
           !!(flags & CODE_HAS_ARGS) + !!(flags & CODE_HAS_KWARGS);
}

uint64_t python_local_count(const struct python *py, uint64_t code) {
    return python_length(py, PYTHON_FIELD(py, code, code_local_names)) +
           python_length(py, PYTHON_FIELD(py, code, code_cell_names)) +
           python_length(py, PYTHON_FIELD(py, code, code_free_names));
}

/* Up to 3.10 the cells follow the plain variables, and have their names apart. */
static uint64_t name_at(const struct python *py, uint64_t code, uint64_t index, bool *is_cell) {
    const int32_t lists[] = {py->layout.code_local_names, py->layout.code_cell_names,
                             py->layout.code_free_names};
    uint64_t kinds = PYTHON_FIELD(py, code, code_local_kinds);
    *is_cell =
        python_byte(py, kinds, py->layout.bytes_data + (int64_t)index) & (KIND_CELL | KIND_FREE);
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++, *is_cell = true) {
        uint64_t names = python_word(py, code, lists[i]);
        if (index < python_length(py, names))
            return python_tuple_item(py, names, index);
        index -= python_length(py, names);
    }
    return 0;
}

/* Up to 3.10, an argument that a closure uses is listed again as a cell, which has its value. */
static struct python_local *place_for(struct buffer *list, uint64_t name) {
    struct python_local *locals = (struct python_local *)list->data;
    for (size_t i = 0; i < BUFFER_COUNT(list, *locals) && locals[i].argument; i++)
        if (locals[i].item.key == name && !locals[i].item.value)
            return &locals[i];
    struct python_local *added = (struct python_local *)buffer_extend(list, sizeof *added);
    added->argument = false;
    return added;
}

void python_locals(const struct python *py, const struct python_frame *frame, struct buffer *out) {
    uint64_t count = python_local_count(py, frame->code);
    uint64_t arguments = argument_count(py, frame->code);
    for (uint64_t i = 0; i < count && i < MAX_LOCALS; i++) {
        bool is_cell = false;
        uint64_t name = name_at(py, frame->code, i, &is_cell);
        uint64_t slot = frame->address + (uint64_t)py->layout.frame_locals + i * PYTHON_WORD;
        uint64_t value = python_untag(python_word(py, slot, 0));
        if (is_cell && python_is_a(py, value, "cell")) {
            slot = value + (uint64_t)py->layout.cell_value;
            value = python_word(py, slot, 0);
        }
        struct python_local *local = place_for(out, name);
        local->item = (struct python_item){name, value, slot};
        local->argument |= i < arguments;
    }
}

uint64_t python_namespace(const struct python *py, const struct python_frame *frame) {
    return python_int32(py, frame->code, py->layout.code_flags) & CODE_IS_FUNCTION
               ? 0
               : PYTHON_FIELD(py, frame->address, frame_namespace);
}
