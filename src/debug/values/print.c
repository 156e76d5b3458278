/* Formats a value as text, according to its type. */
#include "debug/values/value.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_ELEMENTS = 16, MAX_CHARACTERS = 200, MAX_DEPTH = 5, MAX_LENGTH = 600 };

struct printer {
    struct buffer *out;
    size_t limit; /* the size of `out` at which the rest is left out */
};

static void print(struct printer *printer, const struct value *value, int depth);

static void print_name(struct buffer *out, const char *name) {
    if (name)
        text_escape(out, name, strlen(name));
}

static void print_absence(struct buffer *out, const struct value *value) {
    const struct location *location = &value->location;
    if (location->in_memory)
        buffer_format(out, "<cannot read 0x%" PRIx64 ">", location->address);
    else
        buffer_format(out, "<%s>", location->absence ? location->absence : "optimised out");
}

static bool is_character(const struct type *type) {
    int encoding = type_encoding(type);
    return type_size(type) == 1 && (encoding == DW_ATE_signed_char || encoding == DW_ATE_UTF ||
                                    encoding == DW_ATE_unsigned_char);
}

static bool print_text(struct buffer *out, const struct value *first, uint64_t count,
                       bool ends_at_zero) {
    char text[MAX_CHARACTERS] = {0};
    size_t length = 0;
    struct value next = *first;
    for (; length < count && length < sizeof text; length++) {
        next.location = location_advance(&first->location, length);
        if (!value_read(&next, &text[length], 1) && !length)
            return false;
        if (!value_read(&next, &text[length], 1) || (ends_at_zero && !text[length]))
            break;
    }
    text_quote(out, text, length);
    if (length == sizeof text && count > length)
        buffer_format(out, "...");
    return true;
}

static void print_float(struct buffer *out, const struct value *value) {
    union {
        float single;
        double twice;
        long double extended;
    } number;
    uint64_t size = type_size(&value->type);
    if (size < sizeof number.single || size > sizeof number || !value_read(value, &number, size))
        print_absence(out, value);
    else if (size == sizeof number.single)
        buffer_format(out, "%.7g", number.single);
    else
        buffer_format(out, "%.15Lg", size == sizeof number.twice ? number.twice : number.extended);
}

static void print_wide(struct buffer *out, const struct value *value) {
    uint64_t halves[2];
    if (type_size(&value->type) == sizeof halves && value_read(value, halves, sizeof halves))
        buffer_format(out, "0x%016" PRIx64 "%016" PRIx64, halves[1], halves[0]);
    else
        print_absence(out, value);
}

/* Constants are stored in as few bytes as they need, with or without their sign. */
static bool same_constant(uint64_t constant, uint64_t number, uint64_t size) {
    return size && size <= sizeof number && (constant ^ number) << (64 - size * 8) == 0;
}

static void print_integer(struct buffer *out, const struct value *value, uint64_t number) {
    Dwarf_Die type = type_bare(&value->type);
    if (type_kind(&value->type) == TYPE_ENUM)
        DIE_EACH_CHILD(child, &type) {
            if (dwarf_tag(&child) == DW_TAG_enumerator &&
                same_constant(die_number(&child, DW_AT_const_value, ~number), number,
                              type_size(&value->type))) {
                print_name(out, die_text(&child, DW_AT_name));
                return;
            }
        }
    if (type_encoding(&value->type) == DW_ATE_boolean && number <= 1)
        buffer_format(out, "%s", number ? "true" : "false");
    else if (type_is_signed(&value->type))
        buffer_format(out, "%" PRId64, (int64_t)number);
    else
        buffer_format(out, "%" PRIu64, number);
    if (is_character(&value->type) && number >= ' ' && number <= '~')
        buffer_format(out, " '%c'", (char)number);
}

static void print_pointer(struct buffer *out, const struct value *value, uint64_t address) {
    struct value target;
    buffer_format(out, "0x%" PRIx64, address);
    if (!address || !value_follow(value, &target))
        return;
    size_t before = out->size;
    if (is_character(&target.type)) {
        buffer_format(out, " ");
        if (!print_text(out, &target, UINT64_MAX, true))
            buffer_truncate(out, before);
    } else if (type_kind(&target.type) == TYPE_FUNCTION) {
        struct module *module = process_module_at(value->process, address);
        const struct symbol *symbol = module && module->object
                                          ? object_symbol_at(module->object, address - module->bias)
                                          : NULL;
        AUTO_FREE char *name = symbol ? object_demangle(symbol->name) : NULL;
        buffer_format(out, "%s", name ? " <" : "");
        print_name(out, name);
        buffer_format(out, "%s", name ? ">" : "");
    }
}

static void print_elements(struct printer *printer, const struct value *first, uint64_t count,
                           int depth) {
    struct value element = *first;
    buffer_format(printer->out, "{");
    for (uint64_t i = 0; i < count; i++) {
        buffer_format(printer->out, "%s", i ? ", " : "");
        if (i == MAX_ELEMENTS || printer->out->size > printer->limit) {
            buffer_format(printer->out, "... %" PRIu64 " in all", count);
            break;
        }
        element.location = location_advance(&first->location, i * type_size(&first->type));
        print(printer, &element, depth + 1);
    }
    buffer_format(printer->out, "}");
}

static void print_array(struct printer *printer, const struct value *array, int depth) {
    struct value first = value_element(array, 0);
    uint64_t count = type_length(&array->type);
    if (!count)
        buffer_format(printer->out, "{...}");
    else if (type_encoding(&first.type) != DW_ATE_signed_char ||
             !print_text(printer->out, &first, count, true))
        print_elements(printer, &first, count, depth);
}

/* Of a Rust enum: the member that its discriminant selects, or the one without a value. */
static bool find_variant(const struct value *record, Dwarf_Die *part, Dwarf_Die *out) {
    Dwarf_Die member;
    struct value tag = {0};
    uint64_t number = 0;
    if (die_reference(part, DW_AT_discr, &member) &&
        !(value_field(record, &member, &tag) && value_number(&tag, &number)))
        return false;
    bool found = false;
    DIE_EACH_CHILD(variant, part) {
        bool selected = same_constant(die_number(&variant, DW_AT_discr_value, ~number), number,
                                      type_size(&tag.type));
        if (dwarf_tag(&variant) != DW_TAG_variant ||
            (!selected && dwarf_hasattr(&variant, DW_AT_discr_value)))
            continue;
        found = dwarf_child(&variant, out) == 0;
        if (selected)
            break;
    }
    return found;
}

/* Returns how many it has printed, bases' members among them. */
static size_t print_members(struct printer *printer, const struct value *record, size_t printed,
                            int depth) {
    Dwarf_Die type = type_bare(&record->type);
    struct value field;
    DIE_EACH_CHILD(member, &type) {
        const char *name = die_text(&member, DW_AT_name);
        if (!value_field(record, &member, &field) || (name && strncmp(name, "_vptr", 5) == 0))
            continue;
        if (dwarf_tag(&member) == DW_TAG_inheritance) {
            if (depth < MAX_DEPTH && type_kind(&field.type) == TYPE_RECORD)
                printed = print_members(printer, &field, printed, depth + 1);
            continue;
        }
        buffer_format(printer->out, "%s", printed++ ? ", " : "");
        if (printer->out->size > printer->limit) {
            buffer_format(printer->out, "...");
            break;
        }
        bool numbered = name && strncmp(name, "__", 2) == 0 && name[2] >= '0' && name[2] <= '9';
        if (name && !numbered) {
            print_name(printer->out, name);
            buffer_format(printer->out, " = ");
        }
        print(printer, &field, depth + 1);
    }
    return printed;
}

static bool is_text(const struct type *type) {
    return type_is(type, "basic_string") || type_is(type, "string") || type_is(type, "&str") ||
           type_is(type, "String");
}

static bool print_container(struct printer *printer, const struct value *record, int depth) {
    struct value inside;
    uint64_t count = 0;
    if (value_contents(record, &inside, &count)) {
        if (!is_text(&record->type) || type_size(&inside.type) != 1)
            print_elements(printer, &inside, count, depth);
        else if (!print_text(printer->out, &inside, count, false))
            print_absence(printer->out, &inside);
        return true;
    }
    if (!value_smart_pointer(record, &inside) &&
        !(type_is(&record->type, "atomic<") && value_search(record, "_M_i", &inside)) &&
        !(type_is(&record->type, "Atomic") && value_search(record, "value", &inside)))
        return false;
    print(printer, &inside, depth + 1);
    return true;
}

static void print_record(struct printer *printer, const struct value *record, int depth) {
    Dwarf_Die type = type_bare(&record->type);
    if (depth > MAX_DEPTH || dwarf_hasattr(&type, DW_AT_declaration)) {
        buffer_format(printer->out, "{...}");
        return;
    }
    if (print_container(printer, record, depth))
        return;
    DIE_EACH_CHILD(part, &type) {
        Dwarf_Die member;
        struct value variant;
        if (dwarf_tag(&part) != DW_TAG_variant_part)
            continue;
        if (find_variant(record, &part, &member) && value_field(record, &member, &variant)) {
            print_name(printer->out, die_text(&member, DW_AT_name));
            size_t before = printer->out->size;
            print(printer, &variant, depth + 1);
            if (printer->out->size == before + strlen("{}"))
                buffer_truncate(printer->out, before);
        } else {
            print_absence(printer->out, record);
        }
        return;
    }
    buffer_format(printer->out, "{");
    print_members(printer, record, 0, depth);
    buffer_format(printer->out, "}");
}

static bool is_there(const struct value *value) {
    uint8_t byte = 0;
    uint64_t size = type_size(&value->type);
    if (value->location.in_memory)
        return !size || value_read(value, &byte, 1);
    return !size || memchr(value->location.known, true,
                           size < LOCATION_MAX_BYTES ? size : LOCATION_MAX_BYTES);
}

static void print(struct printer *printer, const struct value *value, int depth) {
    struct buffer *out = printer->out;
    enum type_kind kind = type_kind(&value->type);
    struct value target;
    uint64_t number = 0;
    if (depth > 2 * MAX_DEPTH || kind == TYPE_VOID || kind == TYPE_FUNCTION)
        buffer_format(out, "{...}");
    else if (!is_there(value))
        print_absence(out, value);
    else if (kind == TYPE_RECORD)
        print_record(printer, value, depth);
    else if (kind == TYPE_ARRAY)
        print_array(printer, value, depth);
    else if (kind == TYPE_REFERENCE && value_follow(value, &target))
        print(printer, &target, depth + 1);
    else if (type_encoding(&value->type) == DW_ATE_float)
        print_float(out, value);
    else if (kind == TYPE_NUMBER && !type_size(&value->type))
        buffer_format(out, "()");
    else if (!value_number(value, &number))
        print_wide(out, value);
    else if (kind == TYPE_POINTER || kind == TYPE_REFERENCE)
        print_pointer(out, value, number);
    else
        print_integer(out, value, number);
}

void value_print(const struct value *value, struct buffer *out) {
    print(&(struct printer){out, out->size + MAX_LENGTH}, value, 0);
}
