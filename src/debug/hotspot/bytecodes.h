/* Decodes a method's bytecodes as HotSpot has rewritten them. */
#pragma once

#include "debug/hotspot/methods.h"

enum bytecode_kind {
    BYTECODE_OTHER,
    BYTECODE_INTEGER, /* a constant, which is the operand */
    BYTECODE_LOAD,    /* of a local variable */
    BYTECODE_LOAD_ELEMENT,
    BYTECODE_STORE_ELEMENT,
    BYTECODE_COPY,   /* the dup family: `pushes` slots are copied, and put `pops` slots down */
    BYTECODE_BRANCH, /* the operand is its target */
    BYTECODE_JUMP,
    BYTECODE_SWITCH,
    BYTECODE_EXIT,
    BYTECODE_GET_STATIC,
    BYTECODE_PUT_STATIC,
    BYTECODE_GET_FIELD,
    BYTECODE_PUT_FIELD,
    BYTECODE_CALL,
    BYTECODE_CALL_STATIC,
    BYTECODE_CALL_DYNAMIC,
    BYTECODE_LOCK,
    BYTECODE_UNLOCK,
};

struct bytecode {
    enum bytecode_kind kind;
    uint32_t length;
    uint32_t pops, pushes; /* in slots; for a field or a call, its descriptor tells instead */
    int64_t operand;
};

static inline bool bytecode_names_member(const struct bytecode *bytecode) {
    return bytecode->kind >= BYTECODE_GET_STATIC && bytecode->kind <= BYTECODE_CALL_DYNAMIC;
}

/* Fails for what is no instruction, or goes past the end. */
bool bytecode_decode(const uint8_t *code, size_t size, uint32_t index, struct bytecode *out);

/* Appends all of a method's. */
void bytecode_read_all(const struct jvm *jvm, struct address_range code, struct buffer *out);

/* The field or method that a bytecode names. The JVM owns the texts. */
struct member_reference {
    const char *class_name; /* with slashes */
    const char *name, *descriptor;
    const struct java_class *class; /* NULL until it has been resolved */
};

bool bytecode_member(struct jvm *jvm, const struct java_method *method,
                     const struct bytecode *bytecode, struct member_reference *out);
