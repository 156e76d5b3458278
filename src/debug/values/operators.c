#include "debug/values/operators.h"

#include <inttypes.h>

bool operator_explain_absence(const struct subexpression *self, struct error *err) {
    const struct location *location = &self->value.location;
    if (location->in_memory) {
        error_set(err, "'%.*s' is at 0x%" PRIx64 ", which cannot be read", self->length, self->text,
                  location->address);
        return error_hint(err, "a pointer on the way to it is null or stale: ask about that one, "
                               "or choose an earlier step");
    }
    error_set(err, "'%.*s' is %s here", self->length, self->text,
              location->absence ? location->absence : "optimised out");
    return error_hint(err, "try another frame or step, give an address such as *(int *)0x1234, or "
                           "build with -Og or -O0");
}

static bool refuse(const struct subexpression *self, const char *problem, struct error *err) {
    AUTO_BUFFER struct buffer type = {0};
    type_describe(&self->value.type, &type);
    return error_set(err, "'%.*s', of type %s, %s", self->length, self->text,
                     (const char *)type.data, problem);
}

static bool number_of(const struct subexpression *self, uint64_t *out, struct error *err) {
    enum type_kind kind = type_kind(&self->value.type);
    if (kind == TYPE_ARRAY && self->value.location.in_memory) {
        *out = self->value.location.address;
        return true;
    }
    if ((kind != TYPE_NUMBER && kind != TYPE_ENUM && kind != TYPE_POINTER) ||
        type_encoding(&self->value.type) == DW_ATE_float ||
        type_size(&self->value.type) > sizeof *out)
        return refuse(self, "is neither an integer nor a pointer", err);
    return value_number(&self->value, out) || operator_explain_absence(self, err);
}

bool operator_unwrap(struct subexpression *self, struct error *err) {
    if (type_kind(&self->value.type) == TYPE_REFERENCE && !value_follow(&self->value, &self->value))
        return operator_explain_absence(self, err);
    names_complete(self->frame, &self->value.type);
    return true;
}

bool operator_follow(struct subexpression *self, struct error *err) {
    struct value *value = &self->value;
    bool counted = type_is(&value->type, "Arc<") || type_is(&value->type, "Rc<");
    value_smart_pointer(value, value);
    if (type_kind(&value->type) == TYPE_ARRAY) {
        *value = value_element(value, 0);
        return true;
    }
    /* As in gdb, a bare address is that of an int. */
    if (type_kind(&value->type) == TYPE_NUMBER && !value->type.die.addr) {
        struct type pointer;
        type_builtin(&pointer, "int");
        pointer.pointers = 1;
        if (!operator_cast(self, pointer, err))
            return false;
    }
    if (type_kind(&value->type) != TYPE_POINTER)
        return refuse(self, "is not a pointer", err);
    struct type target = type_target(&value->type);
    if (type_kind(&target) == TYPE_VOID || type_kind(&target) == TYPE_FUNCTION) {
        refuse(self, "points to no value", err);
        return error_hint(err, "cast it first, as in *(struct name *)%.*s", self->length,
                          self->text);
    }
    bool is_stored = value->location.in_memory;
    if (!value_follow(value, value))
        return operator_explain_absence(self, err);
    if (is_stored && !*self->bad_pointer && value->process && value->process->pid &&
        !process_mapping_at(value->process, value->location.address))
        *self->bad_pointer = memory_format("%.*s", self->length, self->text);
    if (counted && !value_member(value, "data", value))
        value_member(value, "value", value);
    return operator_unwrap(self, err);
}

static bool list_members(const struct subexpression *self, const char *name, struct error *err) {
    AUTO_BUFFER struct buffer names = {0};
    AUTO_FREE char *problem = memory_format("has no member '%s'", name);
    Dwarf_Die type = type_bare(&self->value.type);
    refuse(self, problem, err);
    if (type_kind(&self->value.type) != TYPE_RECORD)
        return false;
    if (dwarf_hasattr(&type, DW_AT_declaration))
        return error_hint(err, "no debug information defines that type: build its file with -g");
    DIE_EACH_CHILD(member, &type) {
        if (dwarf_tag(&member) == DW_TAG_member && die_text(&member, DW_AT_name))
            buffer_format(&names, "%s%s", names.size ? ", " : "", die_text(&member, DW_AT_name));
    }
    return names.size && error_hint(err, "it has %s", (const char *)names.data);
}

/* "." and "->" are the same, as in gdb, Go and Rust. */
bool operator_member(struct subexpression *self, const char *name, struct error *err) {
    AUTO_FREE char *numbered = memory_format("__%s", name);
    struct value *value = &self->value;
    struct value pointer;
    for (int depth = 0; depth < DIE_MAX_DEPTH; depth++) {
        if (value_member(value, name, value) || value_member(value, numbered, value))
            return operator_unwrap(self, err);
        enum type_kind kind = type_kind(&value->type);
        if (kind != TYPE_POINTER && kind != TYPE_ARRAY && !value_smart_pointer(value, &pointer))
            break;
        if (!operator_follow(self, err))
            return false;
    }
    return list_members(self, name, err);
}

bool operator_index(struct subexpression *self, const struct subexpression *index,
                    struct error *err) {
    struct value *value = &self->value;
    struct value first;
    uint64_t number = 0;
    uint64_t count = 0;
    if (!number_of(index, &number, err))
        return false;
    if (value_contents(value, &first, &count)) {
        if (number >= count)
            return error_set(err, "'%.*s' has only %" PRIu64 " elements", self->length, self->text,
                             count);
        *value = first;
    } else if (type_is(&value->type, "array<") && value_member(value, "_M_elems", value)) {
        *value = value_element(value, 0);
    } else if (!operator_follow(self, err)) {
        return false;
    }
    value->location = location_advance(&value->location, number * type_size(&value->type));
    return true;
}

static bool need_address(const struct subexpression *self, struct error *err) {
    if (self->value.location.in_memory)
        return !self->value.bit_size || refuse(self, "is a bit field, so it has no address", err);
    if (!self->value.location.known[0])
        return operator_explain_absence(self, err);
    refuse(self, "is in a register or computed, so it has no address", err);
    return error_hint(err, "with -O0 every variable is in memory");
}

bool operator_address(struct subexpression *self, struct error *err) {
    struct type pointer = self->value.type;
    pointer.pointers++;
    pointer.repeat = 0;
    if (!need_address(self, err))
        return false;
    self->value = value_of_number(pointer, self->value.location.address, self->value.process);
    return true;
}

bool operator_cast(struct subexpression *self, struct type type, struct error *err) {
    enum type_kind kind = type_kind(&type);
    uint64_t number = 0;
    if (kind == TYPE_RECORD || kind == TYPE_ARRAY || type_encoding(&type) == DW_ATE_float) {
        error_set(err, "a cast can only be to a pointer or an integer");
        return error_hint(err, "to read memory as another type, write *(TYPE *)&%.*s", self->length,
                          self->text);
    }
    if (!number_of(self, &number, err))
        return false;
    self->value = value_of_number(type, number, self->value.process);
    return true;
}

/* The size of what it points to, or 0 for an integer. */
static uint64_t stride_of(const struct subexpression *self, struct type *pointer) {
    enum type_kind kind = type_kind(&self->value.type);
    if (kind != TYPE_POINTER && kind != TYPE_ARRAY)
        return 0;
    *pointer = type_target(&self->value.type);
    names_complete(self->frame, pointer);
    uint64_t size = type_size(pointer);
    pointer->pointers++;
    return size ? size : 1;
}

static bool repeat(struct subexpression *self, uint64_t count, struct error *err) {
    if (!need_address(self, err))
        return false;
    if ((int64_t)count <= 0 || self->value.type.repeat)
        return error_set(err, "'@' takes one count, above 0");
    self->value.type.repeat = count;
    return true;
}

bool operator_binary(struct subexpression *self, char sign, const struct subexpression *other,
                     struct error *err) {
    uint64_t a = 0;
    uint64_t b = 0;
    if (!number_of(other, &b, err))
        return false;
    if (sign == '@')
        return repeat(self, b, err);
    if (!number_of(self, &a, err))
        return false;
    struct type type;
    type_builtin(&type, "long");
    uint64_t second = stride_of(other, &type);
    uint64_t first = stride_of(self, &type);
    uint64_t result = 0;
    if (sign == '+' && !(first && second)) {
        result = a * (second ? second : 1) + b * (first ? first : 1);
    } else if (sign == '-' && !second) {
        result = a - b * (first ? first : 1);
    } else if (sign == '-' && first) {
        type_builtin(&type, "long");
        result = (uint64_t)((int64_t)(a - b) / (__int128)first);
    } else if (first || second) {
        return error_set(err, "'%c' cannot be applied to a pointer in that way", sign);
    } else if (sign == '*') {
        result = a * b;
    } else if (!b) {
        return error_set(err, "it divides by zero");
    } else {
        __int128 dividend = (int64_t)a;
        result = (uint64_t)(sign == '/' ? dividend / (int64_t)b : dividend % (int64_t)b);
    }
    self->value = value_of_number(type, result, self->value.process);
    return true;
}
