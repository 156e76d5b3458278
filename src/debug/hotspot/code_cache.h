/* The code that HotSpot generates, and what its compilers record about it. */
#pragma once

#include "debug/hotspot/heap.h"
#include "debug/hotspot/methods.h"

/* A compiled method, or a stub of the runtime's. */
struct code_blob {
    uint64_t address;
    struct address_range code;
    uint64_t frame_size;              /* with the return address; 0 if it has no fixed one */
    uint64_t frame_complete;          /* the address from which the frame is built, or 0 */
    const struct java_method *method; /* NULL for a stub */
    bool is_jni_getter;               /* native code calls it, and it has no frame */
    bool thaws; /* a virtual thread returns into it, to get its next frames from the heap */
};

bool code_blob_find(struct jvm *jvm, uint64_t pc, struct code_blob *out);
/* Appends the JVM's name for it. */
void code_blob_name(const struct jvm *jvm, const struct code_blob *blob, struct buffer *out);

bool code_follows_call(const struct jvm *jvm, uint64_t pc);

/* The rest is for compiled methods. */

/* Whether a frame has been made to return there, as its code must not be used any more. */
bool code_blob_is_deoptimizer(const struct jvm *jvm, const struct code_blob *blob, uint64_t pc);

/* A compiler describes only calls, safepoints and what may throw. */
struct code_point {
    uint64_t pc;    /* for a call, its return address */
    uint32_t scope; /* the innermost */
};

/* The first at or after `pc`, and the last before it. Either is zeroed if there is none. */
void code_blob_points_around(const struct jvm *jvm, const struct code_blob *blob, uint64_t pc,
                             struct code_point *next, struct code_point *previous);

/* One method, of those that are inlined into each other at a point. */
struct scope {
    const struct java_method *method;
    uint32_t index;  /* of the bytecode */
    uint32_t caller; /* the next scope, or 0 */
    uint32_t locals, monitors;
};

bool scope_read(struct jvm *jvm, const struct code_blob *blob, uint32_t number, struct scope *out);

/* The value in a slot of the scope's locals. It fails if the compiler has not kept it. */
bool scope_local(struct jvm *jvm, const struct code_blob *blob, const struct scope *scope,
                 const struct registers *registers, const struct java_local *local,
                 struct object_value *out);
/* Appends, as uint64_t, the objects that the scope has locked or is about to. */
void scope_monitors(struct jvm *jvm, const struct code_blob *blob, const struct scope *scope,
                    const struct registers *registers, struct buffer *out);

/* Takes a register's number in an instruction. */
bool register_by_encoding(const struct registers *registers, unsigned encoding, uint64_t *out);
