/* The places in Java code at which a search may hold a thread: each bytecode that touches the heap,
 * and the instructions of compiled methods that stand for those. */
#pragma once

#include "debug/hotspot/jvm.h"

/* What a method's accesses mean to a search. */
enum place_role {
    ROLE_PLAIN,
    ROLE_THREAD_SAFE, /* its data may be raced for, but a hold in its caller does as well */
    ROLE_QUIET,       /* its data is its own business */
    ROLE_LINKING,     /* so is that of all that it calls */
};

struct java_place {
    uint64_t site; /* as a tracked_step's, or 0 for no place */
    enum rank rank;
    enum place_role role;
};

/* It remembers its answers. It starts zeroed, but for `jvm`. */
struct java_places {
    struct jvm *jvm;
    struct u64_map instructions, bytecodes, stretches;
};

void java_places_free(struct java_places *places);

/* For an access by generated code. */
struct java_place java_places_find(struct java_places *places, const struct engine_access *access);

bool java_places_name(struct java_places *places, uint64_t site, struct place_name *out);
