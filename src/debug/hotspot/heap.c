#include "debug/hotspot/heap.h"

#include "debug/language/encodings.h"

#include <string.h>

enum { MARK_TAG = 3, MARK_FORWARDED = 3, MAX_NAME = 64 };

uint64_t heap_forwardee(const struct jvm *jvm, uint64_t object) {
    uint64_t mark = jvm_word(jvm, object);
    uint64_t target = mark & -(uint64_t)JVM_WORD;
    return (mark & MARK_TAG) == MARK_FORWARDED && range_has(jvm->heap, target) ? target : 0;
}

const struct java_class *heap_class_of(struct jvm *jvm, uint64_t object) {
    if (!range_has(jvm->heap, object) || object % JVM_WORD)
        return NULL;
    if (!jvm->compressed_classes)
        return class_at(jvm, jvm_word(jvm, object + JVM_WORD));
    uint64_t number = jvm->compact_headers ? jvm_word(jvm, heap_forwardee(jvm, object) ?: object) >>
                                                 jvm_constant(jvm, VM_MARK_CLASS_SHIFT) % 64
                                           : jvm_number(jvm, object + JVM_WORD, sizeof(uint32_t));
    return number ? class_at(jvm, jvm->class_base + (number << jvm->class_shift)) : NULL;
}

const struct java_class *heap_mirrored_class(struct jvm *jvm, uint64_t mirror) {
    return class_extends(jvm, heap_class_of(jvm, mirror), "java.lang.Class")
               ? class_at(jvm, jvm_word(jvm, mirror + jvm_static(jvm, VM_MIRROR_CLASS_OFFSET)))
               : NULL;
}

static size_t size_of_kind(char kind) {
    switch (kind) {
    case 'Z':
    case 'B':
        return sizeof(uint8_t);
    case 'C':
    case 'S':
        return sizeof(uint16_t);
    case 'I':
    case 'F':
    case KIND_COMPRESSED:
        return sizeof(uint32_t);
    default:
        return JVM_WORD;
    }
}

static char kind_in_heap(const struct jvm *jvm, char kind) {
    return kind == KIND_REFERENCE && jvm->compressed_oops ? KIND_COMPRESSED : kind;
}

struct object_value java_value_at(struct jvm *jvm, uint64_t slot, char kind, uint64_t owner) {
    size_t size = size_of_kind(kind);
    const struct java_class *class = heap_class_of(jvm, owner);
    return (struct object_value){.slot = slot,
                                 .size = size,
                                 .bits = jvm_number(jvm, slot, size),
                                 .kind = (uint64_t)kind,
                                 .owner = owner,
                                 .key = class ? class->address : 0};
}

bool java_value_is_reference(const struct object_value *value) {
    return value->kind == KIND_REFERENCE || value->kind == KIND_COMPRESSED;
}

uint64_t java_value_object(const struct jvm *jvm, const struct object_value *value) {
    uint64_t narrow = (uint32_t)value->bits;
    if (value->kind == KIND_COMPRESSED)
        return narrow ? jvm->oop_base + (narrow << jvm->oop_shift) : 0;
    return value->kind == KIND_REFERENCE ? value->bits : 0;
}

int64_t java_value_integer(const struct object_value *value) {
    unsigned spare = (unsigned)(JVM_WORD - size_of_kind((char)value->kind)) * 8;
    return value->kind == 'C' ? (uint16_t)value->bits : (int64_t)(value->bits << spare) >> spare;
}

struct object_value heap_field_value(struct jvm *jvm, uint64_t object,
                                     const struct java_field *field) {
    uint64_t owner = field->flags & ACCESS_STATIC ? class_mirror(jvm, field->holder) : object;
    return java_value_at(jvm, owner + field->offset, kind_in_heap(jvm, field->kind), owner);
}

bool heap_field(struct jvm *jvm, uint64_t object, const char *name, struct object_value *out) {
    const struct java_field *field = class_field(jvm, heap_class_of(jvm, object), name);
    if (field)
        *out = heap_field_value(jvm, object, field);
    return field != NULL;
}

static struct object_value follow(struct jvm *jvm, uint64_t object, const char *path) {
    struct object_value value = {.bits = object, .kind = KIND_REFERENCE};
    while (*path) {
        char name[MAX_NAME] = {0};
        size_t length = strcspn(path, ".");
        memcpy(name, path, length < MAX_NAME ? length : 0);
        if (!heap_field(jvm, java_value_object(jvm, &value), name, &value))
            return (struct object_value){0};
        path += length + (path[length] == '.');
    }
    return value;
}

uint64_t heap_object(struct jvm *jvm, uint64_t object, const char *path) {
    struct object_value value = follow(jvm, object, path);
    return java_value_object(jvm, &value);
}

int64_t heap_integer(struct jvm *jvm, uint64_t object, const char *path) {
    struct object_value value = follow(jvm, object, path);
    return java_value_integer(&value);
}

uint32_t heap_length(struct jvm *jvm, uint64_t array) {
    const struct java_class *class = heap_class_of(jvm, array);
    size_t class_size = jvm->compact_headers      ? 0
                        : jvm->compressed_classes ? sizeof(uint32_t)
                                                  : JVM_WORD;
    return class && class->element
               ? (uint32_t)jvm_number(jvm, array + JVM_WORD + class_size, sizeof(uint32_t))
               : 0;
}

bool heap_element(struct jvm *jvm, uint64_t array, uint64_t index, struct object_value *out) {
    if (index >= heap_length(jvm, array))
        return false;
    const struct java_class *class = heap_class_of(jvm, array);
    char kind = kind_in_heap(jvm, class->element);
    *out = java_value_at(jvm, array + class->size + index * size_of_kind(kind), kind, array);
    return true;
}

uint64_t heap_object_element(struct jvm *jvm, uint64_t array, uint64_t index) {
    struct object_value value;
    return heap_element(jvm, array, index, &value) ? java_value_object(jvm, &value) : 0;
}

bool heap_is_text(struct jvm *jvm, uint64_t object) {
    const struct java_class *class = heap_class_of(jvm, object);
    return class_extends(jvm, class, "java.lang.String") ||
           class_extends(jvm, class, "java.lang.AbstractStringBuilder");
}

uint64_t heap_text(struct jvm *jvm, uint64_t object, uint64_t limit, struct buffer *out) {
    enum { HIGH = 0xd800, LOW = 0xdc00, HALF_BITS = 10, SUPPLEMENTARY = 0x10000 };
    uint64_t bytes = heap_object(jvm, object, "value");
    size_t width = heap_integer(jvm, object, "coder") ? sizeof(uint16_t) : 1;
    uint64_t length = heap_length(jvm, bytes) / width;
    struct object_value used;
    struct object_value first;
    buffer_extend(out, 0);
    if (!heap_element(jvm, bytes, 0, &first))
        return 0;
    if (heap_field(jvm, object, "count", &used) && used.bits < length)
        length = used.bits;
    for (uint64_t i = 0; i < length && i < limit; i++) {
        uint32_t code = (uint32_t)jvm_number(jvm, first.slot + i * width, width);
        uint32_t next = code >> HALF_BITS == HIGH >> HALF_BITS && i + 1 < length
                            ? (uint32_t)jvm_number(jvm, first.slot + (i + 1) * width, width)
                            : 0;
        if (next >> HALF_BITS == LOW >> HALF_BITS) {
            code = SUPPLEMENTARY + ((code - HIGH) << HALF_BITS) + next - LOW;
            i++;
        }
        encoding_append_utf8(out, code);
    }
    return length;
}

bool heap_unbox(struct jvm *jvm, uint64_t object, struct object_value *out) {
    static const char *const boxes[] = {
        "java.lang.Integer", "java.lang.Long",  "java.lang.Boolean", "java.lang.Character",
        "java.lang.Double",  "java.lang.Float", "java.lang.Short",   "java.lang.Byte",
    };
    const struct java_class *class = heap_class_of(jvm, object);
    for (size_t i = 0; class && i < ARRAY_LENGTH(boxes); i++)
        if (strcmp(class->name, boxes[i]) == 0)
            return heap_field(jvm, object, "value", out);
    return false;
}

bool heap_constant_name(struct jvm *jvm, uint64_t object, struct buffer *out) {
    const struct java_class *base =
        class_ancestor(jvm, heap_class_of(jvm, object), "java.lang.Enum");
    const struct java_field *field = class_field(jvm, base, "name");
    if (!field)
        return false;
    struct object_value name = heap_field_value(jvm, object, field);
    heap_text(jvm, java_value_object(jvm, &name), UINT8_MAX, out);
    return true;
}
