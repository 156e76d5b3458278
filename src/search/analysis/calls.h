/* Classifies system calls by whether other threads can notice them, and recognises the dynamic
 * loader's. */
#pragma once

#include "engine/engine.h"

enum call_reach {
    CALL_PRIVATE, /* it concerns only the caller */
    CALL_QUERY,   /* it usually only reads state that nobody is changing */
    CALL_SHARED,
};

enum call_reach calls_reach(int32_t call);
bool calls_sleeps(int32_t call);

/* The file or the descriptor that a call acts on. A zeroed one is none. */
struct call_target {
    enum { TARGET_NONE, TARGET_PATH, TARGET_DESCRIPTOR } kind;
    uint64_t value; /* the address of the path, or the descriptor */
    bool changes;
};

struct call_target calls_target(const struct engine_registers *registers);

/* Follows a thread through ld.so. A zeroed one is not in it. */
struct loading {
    bool active;
    uint64_t entry;
};

/* After an exec. `rip` is where the program starts or makes its first call, or 0 if unknown. */
void loading_begin(struct loading *loading, uint64_t rip);
/* Returns whether this call, made near `rip`, is still the loader's. */
bool loading_follow(struct loading *loading, int32_t call, uint64_t rip);
