#include "debug/hotspot/print.h"

#include "debug/hotspot/collections.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CHARACTERS = 200, MAX_LENGTH = 240, MAX_DEPTH = 2 };

struct printer {
    struct jvm *jvm;
    struct buffer *out;
    size_t limit; /* the size of `out` at which it leaves out the rest */
    int depth;
    size_t count; /* of the items in the innermost brackets */
    bool is_map;
};

static void print_any(struct printer printer, const struct object_value *value);

/* With the fewest digits that read back as the same number. */
static void print_real(double number, bool is_float, struct buffer *out) {
    char text[sizeof "-1.2345678901234567e-308"];
    if (!isfinite(number)) {
        buffer_format(out, "%s", isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
        return;
    }
    for (int digits = is_float ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, number);
        if ((is_float ? (double)strtof(text, NULL) : strtod(text, NULL)) == number)
            break;
    }
    buffer_format(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static void print_primitive(const struct object_value *value, struct buffer *out) {
    int64_t number = java_value_integer(value);
    float single = 0;
    double real = 0;
    memcpy(&single, &value->bits, sizeof single);
    memcpy(&real, &value->bits, sizeof real);
    if (value->kind == 'Z')
        buffer_format(out, "%s", number ? "true" : "false");
    else if (value->kind == 'F' || value->kind == 'D')
        print_real(value->kind == 'F' ? single : real, value->kind == 'F', out);
    else if (value->kind != 'C')
        buffer_format(out, "%" PRId64, number);
    else if (number >= ' ' && number <= '~')
        buffer_format(out, "'%s%c'", number == '\'' || number == '\\' ? "\\" : "", (char)number);
    else
        buffer_format(out, "'\\u%04x'", (unsigned)number);
}

static void print_text(struct jvm *jvm, uint64_t object, struct buffer *out) {
    AUTO_BUFFER struct buffer text = {0};
    uint64_t length = heap_text(jvm, object, MAX_CHARACTERS, &text);
    text_quote(out, text.data, text.size);
    buffer_format(out, "%s", length > MAX_CHARACTERS ? "..." : "");
}

void java_print_identity(struct jvm *jvm, uint64_t object, struct buffer *out) {
    const struct java_class *mirrored = heap_mirrored_class(jvm, object);
    const struct java_class *class = mirrored ?: heap_class_of(jvm, object);
    if (class)
        class_describe(class, false, out);
    else
        buffer_format(out, "<unreadable>");
    if (mirrored)
        buffer_format(out, ".class");
    else
        buffer_format(out, "@%" PRIx64, object);
}

/* Returns whether there is room for another item. */
static bool begin_item(struct printer *printer) {
    bool full = printer->out->size >= printer->limit;
    buffer_format(printer->out, "%s%s", printer->count++ ? ", " : "", full ? "..." : "");
    return !full;
}

static bool print_element(void *context, uint64_t key, const struct object_value *element) {
    struct printer *printer = context;
    if (!begin_item(printer))
        return false;
    if (printer->is_map) {
        print_any(*printer, &(struct object_value){.bits = key, .kind = KIND_REFERENCE});
        buffer_format(printer->out, ": ");
    }
    print_any(*printer, element);
    return true;
}

/* The JDK's classes are shown by the fields that say most. Returns NULL for all of them. */
static const char *main_field(struct jvm *jvm, const struct java_class *class) {
    if (class_extends(jvm, class, "java.lang.Throwable"))
        return "detailMessage";
    return class_extends(jvm, class, "java.lang.Thread") ? "name" : NULL;
}

static bool print_fields(struct printer *printer, uint64_t object, const struct java_class *class,
                         int depth) {
    struct jvm *jvm = printer->jvm;
    const struct java_class *super = depth < CLASS_MAX_DEPTH ? class_super(jvm, class) : NULL;
    const char *only = class_is_of_boot_loader(jvm, class->address) ? main_field(jvm, class) : NULL;
    if (super && !print_fields(printer, object, super, depth + 1))
        return false;
    for (size_t i = 0; i < class->field_count; i++) {
        const struct java_field *field = &class->fields[i];
        if (field->flags & ACCESS_STATIC || field->injected ||
            (only && strcmp(only, field->name) != 0))
            continue;
        if (!begin_item(printer))
            return false;
        struct object_value value = heap_field_value(jvm, object, field);
        text_escape(printer->out, field->name, strlen(field->name));
        buffer_format(printer->out, " = ");
        print_any(*printer, &value);
    }
    return true;
}

static void print_object(struct printer printer, uint64_t object, const struct java_class *class) {
    struct jvm *jvm = printer.jvm;
    enum collection_kind kind = collection_kind_of(jvm, object);
    printer.count = 0;
    printer.is_map = kind == COLLECTION_MAP;
    if (!kind || printer.depth == MAX_DEPTH)
        java_print_identity(jvm, object, printer.out);
    if (printer.depth++ == MAX_DEPTH || heap_mirrored_class(jvm, object))
        return;
    bool square = kind && !printer.is_map;
    buffer_format(printer.out, "%s%c", kind ? "" : " ", square ? '[' : '{');
    if (kind)
        collection_visit(jvm, object, print_element, &printer);
    else
        print_fields(&printer, object, class, 0);
    buffer_format(printer.out, "%c", square ? ']' : '}');
}

static void print_any(struct printer printer, const struct object_value *value) {
    struct jvm *jvm = printer.jvm;
    uint64_t object = java_value_object(jvm, value);
    const struct java_class *class = heap_class_of(jvm, object);
    struct object_value boxed;
    AUTO_BUFFER struct buffer name = {0};
    if (!java_value_is_reference(value))
        print_primitive(value, printer.out);
    else if (jvm->unreadable_collector)
        buffer_format(printer.out, "<Rewind cannot read the heap of %s>",
                      jvm->unreadable_collector);
    else if (!object)
        buffer_format(printer.out, "null");
    else if (!class)
        java_print_identity(jvm, object, printer.out);
    else if (heap_is_text(jvm, object))
        print_text(jvm, object, printer.out);
    else if (heap_unbox(jvm, object, &boxed))
        print_primitive(&boxed, printer.out);
    else if (heap_constant_name(jvm, object, &name))
        text_escape(printer.out, name.data, name.size);
    else
        print_object(printer, object, class);
}

void java_print_value(struct jvm *jvm, const struct object_value *value, struct buffer *out) {
    const struct java_class *class = value->kind == KIND_CLASS ? class_at(jvm, value->bits) : NULL;
    if (class) {
        buffer_format(out, "class ");
        class_describe(class, true, out);
    } else {
        print_any((struct printer){jvm, out, .limit = out->size + MAX_LENGTH}, value);
    }
}

void java_print_type(struct jvm *jvm, const struct object_value *value, struct buffer *out) {
    const struct java_class *class = heap_class_of(jvm, java_value_object(jvm, value));
    if (class)
        class_describe(class, true, out);
    else if (value->kind == KIND_CLASS)
        buffer_format(out, "java.lang.Class");
    else
        buffer_format(out, "%s", kind_name((char)value->kind) ?: "java.lang.Object");
}
