/* Loaded classes, their fields and their constant pools. The JVM owns all that is returned. */
#pragma once

#include "debug/hotspot/jvm.h"

enum {
    ACCESS_STATIC = 0x8,
    ACCESS_FINAL = 0x10,
    ACCESS_NATIVE = 0x100,
    ACCESS_SYNTHETIC = 0x1000,
    CLASS_MAX_DEPTH = 64, /* of superclasses, as far as they are followed */
};

struct java_field {
    const char *name;
    char kind;       /* the first letter of its descriptor, with 'L' for an array too */
    uint32_t offset; /* in the object; or if it is static, in its class's java.lang.Class */
    uint32_t flags;
    bool injected; /* by the JVM, and so not in the source */
    const struct java_class *holder;
};

struct java_class {
    uint64_t address;
    const char *name;                /* "java.util.HashMap$Node", or "[I" */
    uint64_t pool;                   /* 0 for an array */
    const struct java_field *fields; /* not those that it inherits */
    size_t field_count;
    uint32_t size; /* of an instance, or of an array's header */
    char element;  /* the kind of an array's elements, or 0 */
};

/* These give NULL if there is none. */
const struct java_class *class_at(struct jvm *jvm, uint64_t address);
const struct java_class *class_super(struct jvm *jvm, const struct java_class *class);
/* Among those that it declares or inherits. */
const struct java_field *class_field(struct jvm *jvm, const struct java_class *class,
                                     const char *name);
/* By its name in the source: simple or with its package, and with dots or dollars for nesting. Of
 * several it takes the one that is nearest to `from`, and then one that is not the JDK's. */
const struct java_class *class_find(struct jvm *jvm, const char *name,
                                    const struct java_class *from);

/* Returns false to stop. */
typedef bool class_visitor(void *context, uint64_t address, const char *internal_name);
void class_visit_all(struct jvm *jvm, class_visitor *visit, void *context);

/* The class or that one of its superclasses which has this name. */
const struct java_class *class_ancestor(struct jvm *jvm, const struct java_class *class,
                                        const char *name);

static inline bool class_extends(struct jvm *jvm, const struct java_class *class,
                                 const char *name) {
    return class_ancestor(jvm, class, name) != NULL;
}

bool class_is_of_boot_loader(const struct jvm *jvm, uint64_t address);
/* Its java.lang.Class. */
uint64_t class_mirror(const struct jvm *jvm, const struct java_class *class);
/* "Meter.java", or empty. */
const char *class_source_name(struct jvm *jvm, const struct java_class *class);
/* Appends "HashMap$Node" or "int[]", with the package in front if it is asked for. */
void class_describe(const struct java_class *class, bool with_package, struct buffer *out);

/* "int" for 'I', and so on; or NULL for a reference. */
const char *kind_name(char kind);

/* An entry of a constant pool, as it is in memory. */
uint64_t pool_entry(const struct jvm *jvm, uint64_t pool, uint64_t index);
const char *pool_text(struct jvm *jvm, uint64_t pool, uint64_t index);
