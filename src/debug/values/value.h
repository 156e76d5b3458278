/* A variable or a part of one: its type, and where its bytes are. */
#pragma once

#include "debug/dwarf/location.h"
#include "debug/dwarf/type.h"

struct value {
    struct type type;
    struct location location;
    unsigned bit_offset, bit_size; /* of a bit field, or both 0 */
    struct process *process;       /* NULL if no pointer may be followed */
    /* If not empty, memory is these bytes from address 0, instead of the process's. */
    struct machine_bytes copy;
};

struct value value_of_variable(const struct frame_state *frame, Dwarf_Die *variable);
struct value value_of_number(struct type type, uint64_t number, struct process *process);

bool value_read(const struct value *value, void *out, size_t size);
/* Of an integer, enum or pointer, with its sign extended. */
bool value_number(const struct value *value, uint64_t *out);

/* Each of these fails if there is no such part. Only the first reads anything. */
bool value_follow(const struct value *pointer, struct value *out);
struct value value_element(const struct value *array, uint64_t index);
bool value_field(const struct value *record, Dwarf_Die *member, struct value *out);
/* Also in bases and in members without a name. */
bool value_member(const struct value *record, const char *name, struct value *out);
/* At any depth, which is how the insides of a library's containers are found. */
bool value_search(const struct value *record, const char *name, struct value *out);

/* The elements of a string, vector or slice of C++, Rust or Go, as an array that may be empty. */
bool value_contents(const struct value *record, struct value *first, uint64_t *count);
/* The pointer in a unique_ptr, shared_ptr, Arc or the like. */
bool value_smart_pointer(const struct value *record, struct value *out);

/* Appends it on one line, shortened if it is long, and safe for a terminal. */
void value_print(const struct value *value, struct buffer *out);
