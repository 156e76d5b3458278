/* Methods, with their tables of lines and of local variables. The JVM owns all that is returned. */
#pragma once

#include "debug/hotspot/classes.h"

struct java_method {
    uint64_t address;
    uint64_t body; /* its ConstMethod */
    uint64_t pool, pool_cache;
    const struct java_class *holder;
    const char *name, *descriptor;
    uint32_t flags;
    struct address_range code; /* its bytecodes */
};

/* NULL if there is none there. */
const struct java_method *method_at(struct jvm *jvm, uint64_t address);
/* The one that has a bytecode at this address, or NULL. */
const struct java_method *method_around(struct jvm *jvm, uint64_t bytecode);
/* Among those that the class, which may be NULL, declares or inherits from a class; or NULL. */
const struct java_method *method_named(struct jvm *jvm, const struct java_class *class,
                                       const char *name, const char *descriptor);

/* The line of the bytecode with this index, or 0. */
unsigned method_line(struct jvm *jvm, const struct java_method *method, uint32_t index);

/* Whether Java's own stack traces leave it out, as they do a lambda's glue. */
bool method_is_hidden(const struct java_method *method);

struct java_local {
    const char *name;
    char kind; /* as a field's */
    uint32_t slot;
    bool argument;
};

/* Appends a struct java_local for each that is in scope at this bytecode, by slot. Without javac's
 * -g there are only the arguments, which are called this, arg0 and so on. */
void method_locals(struct jvm *jvm, const struct java_method *method, uint32_t index,
                   struct buffer *out);

/* Moves *at past the type that a descriptor has there, and returns its kind; or at the end of the
 * arguments, returns 0. */
char descriptor_next(const char **at);

static inline unsigned kind_slots(char kind) {
    return kind == 'V' ? 0 : kind == 'J' || kind == 'D' ? 2 : 1;
}
