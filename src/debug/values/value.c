#include "debug/values/value.h"

#include <string.h>

enum { MAX_SEARCH_DEPTH = 10 };

struct value value_of_variable(const struct frame_state *frame, Dwarf_Die *variable) {
    struct value value = {.type = type_of(variable), .process = frame->process};
    location_of(&value.location, frame, variable);
    return value;
}

struct value value_of_number(struct type type, uint64_t number, struct process *process) {
    struct value value = {.type = type, .process = process};
    location_hold(&value.location, &number, sizeof number);
    return value;
}

bool value_read(const struct value *value, void *out, size_t size) {
    uint64_t address = value->location.address;
    if (!value->copy.size)
        return location_read(&value->location, value->process, out, size);
    if (address > value->copy.size || size > value->copy.size - address)
        return false;
    memcpy(out, value->copy.data + address, size);
    return true;
}

bool value_number(const struct value *value, uint64_t *out) {
    uint64_t bits = value->bit_size ? value->bit_size : type_size(&value->type) * 8;
    unsigned __int128 raw = 0;
    enum type_kind kind = type_kind(&value->type);
    if (kind == TYPE_ARRAY || kind == TYPE_RECORD || !bits || bits > 64 ||
        !value_read(value, &raw, (value->bit_offset + bits + 7) / 8))
        return false;
    uint64_t high = (uint64_t)(raw >> value->bit_offset) << (64 - bits);
    *out = type_is_signed(&value->type) ? (uint64_t)((int64_t)high >> (64 - bits))
                                        : high >> (64 - bits);
    return true;
}

bool value_follow(const struct value *pointer, struct value *out) {
    uint64_t address = 0;
    if (!pointer->process || !value_number(pointer, &address))
        return false;
    *out = (struct value){.type = type_target(&pointer->type),
                          .location = {.in_memory = true, .address = address},
                          .process = pointer->process};
    return true;
}

static struct value part_of(const struct value *whole, struct type type, uint64_t offset) {
    return (struct value){.type = type,
                          .location = location_advance(&whole->location, offset),
                          .process = whole->process,
                          .copy = whole->copy};
}

struct value value_element(const struct value *array, uint64_t index) {
    struct type element = type_target(&array->type);
    return part_of(array, element, index * type_size(&element));
}

/* A virtual base is as far from the object as an entry of its table of functions says. */
static bool offset_by_expression(const struct value *record, Dwarf_Attribute *attribute,
                                 uint64_t *out) {
    enum { VIRTUAL_BASE_OPERATIONS = 6 };
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    uint64_t table = 0;
    if (dwarf_getlocation(attribute, &ops, &count) != 0)
        return false;
    if (count == 1 && ops->atom == DW_OP_plus_uconst) {
        *out = ops->number;
        return true;
    }
    if (count != VIRTUAL_BASE_OPERATIONS || !value_read(record, &table, sizeof table))
        return false;
    bool literal = ops[2].atom >= DW_OP_lit0 && ops[2].atom <= DW_OP_lit31;
    uint64_t back = literal ? (uint64_t)ops[2].atom - DW_OP_lit0 : ops[2].number;
    return process_read(record->process, table - back, out, sizeof *out);
}

bool value_field(const struct value *record, Dwarf_Die *member, struct value *out) {
    int tag = dwarf_tag(member);
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
        dwarf_hasattr(member, DW_AT_declaration) ||
        (dwarf_attr(member, DW_AT_data_member_location, &attribute) &&
         dwarf_formudata(&attribute, &offset) != 0 &&
         !offset_by_expression(record, &attribute, &offset)))
        return false;
    struct type type = type_of(member);
    uint64_t size = die_number(member, DW_AT_bit_size, 0);
    uint64_t bits = die_number(member, DW_AT_data_bit_offset, 0);
    /* Before DWARF 4 it was counted from the other end of a unit of storage. */
    if (dwarf_hasattr(member, DW_AT_bit_offset))
        bits = die_number(member, DW_AT_byte_size, type_size(&type)) * 8 -
               die_number(member, DW_AT_bit_offset, 0) - size;
    *out = part_of(record, type, offset + bits / 8);
    out->bit_size = size <= 64 ? (unsigned)size : 0;
    out->bit_offset = out->bit_size ? bits % 8 : 0;
    return true;
}

static bool find_member(const struct value *record, const char *name, bool anywhere, int depth,
                        struct value *out) {
    if (depth == MAX_SEARCH_DEPTH || type_kind(&record->type) != TYPE_RECORD)
        return false;
    Dwarf_Die type = type_bare(&record->type);
    struct value field;
    DIE_EACH_CHILD(member, &type) {
        if (dwarf_tag(&member) == DW_TAG_member && die_is_named(&member, name) &&
            value_field(record, &member, &field)) {
            *out = field;
            return true;
        }
    }
    DIE_EACH_CHILD(member, &type) {
        if ((anywhere || !die_text(&member, DW_AT_name)) && value_field(record, &member, &field) &&
            find_member(&field, name, anywhere, depth + 1, out))
            return true;
    }
    return false;
}

bool value_member(const struct value *record, const char *name, struct value *out) {
    return find_member(record, name, false, 0, out);
}

bool value_search(const struct value *record, const char *name, struct value *out) {
    return find_member(record, name, true, 0, out);
}

/* The first, however many wrappers are around it. */
static bool find_pointer(const struct value *record, int depth, struct value *out) {
    if (type_kind(&record->type) == TYPE_POINTER) {
        *out = *record;
        return true;
    }
    if (depth == MAX_SEARCH_DEPTH || type_kind(&record->type) != TYPE_RECORD)
        return false;
    Dwarf_Die type = type_bare(&record->type);
    struct value field;
    DIE_EACH_CHILD(member, &type) {
        if (value_field(record, &member, &field) && find_pointer(&field, depth + 1, out))
            return true;
    }
    return false;
}

/* Rust's vectors point to plain bytes, and name their element as a parameter. */
static void take_parameter(const struct value *record, struct type *element) {
    Dwarf_Die type = type_bare(&record->type);
    DIE_EACH_CHILD(child, &type) {
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter && die_is_named(&child, "T"))
            *element = type_of(&child);
    }
}

bool value_contents(const struct value *record, struct value *first, uint64_t *count) {
    static const struct {
        const char *type, *start, *extent;
    } containers[] = {
        {"basic_string<", "_M_p", "_M_string_length"},
        {"basic_string_view<", "_M_str", "_M_len"},
        {"vector<", "_M_start", "_M_finish"},
        {"vector<", "__begin_", "__end_"},
        {"&", "data_ptr", "length"},
        {"String", "pointer", "len"},
        {"Vec<", "pointer", "len"},
        {"string", "str", "len"},
        {"[]", "array", "len"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(containers); i++) {
        struct value start;
        struct value extent;
        if (!type_is(&record->type, containers[i].type) ||
            !value_search(record, containers[i].start, &start) ||
            !value_search(record, containers[i].extent, &extent))
            continue;
        if (!find_pointer(&start, 0, &start) || !value_follow(&start, first) ||
            !value_number(&extent, count))
            return false;
        take_parameter(record, &first->type);
        uint64_t size = type_size(&first->type);
        if (type_kind(&extent.type) == TYPE_POINTER)
            *count = size ? (*count - first->location.address) / size : 0;
        return true;
    }
    return false;
}

bool value_smart_pointer(const struct value *record, struct value *out) {
    static const char *const names[] = {
        "unique_ptr<", "shared_ptr<", "atomic<", "__normal_iterator<", "Arc<", "Rc<", "NonNull<"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (type_is(&record->type, names[i]))
            return find_pointer(record, 0, out);
    return false;
}
