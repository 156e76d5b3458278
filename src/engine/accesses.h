/* Following what ring 3 does to memory, for finding out what threads share. As with probes.h, the
 * guest cannot tell, and what is reported does not depend on what the engine has cached. */
#pragma once

#include "engine/engine.h"

enum {
    ENGINE_ACCESS_READ = 1 << 0,
    ENGINE_ACCESS_WRITE = 1 << 1,
    ENGINE_ACCESS_ATOMIC = 1 << 2,
};

/* The memory operand of an instruction that has completed. What pushes, calls, string instructions,
 * masked moves and gathers touch is left out. */
struct engine_access {
    uint64_t address;
    uint64_t rip : 48, size : 8, kinds : 8;
    uint64_t position; /* user instructions before it */
};

/* Both are called from inside a run, so they use no floating point, and only what is const of the
 * engine. The page tables are still those that the accesses saw. */
struct engine_observer {
    void (*accesses)(void *context, const struct engine_access *accesses, size_t count);
    /* Before SYSCALL has done anything. Only the general registers and rip are filled in. */
    void (*system_call)(void *context, const struct engine_registers *registers);
    void *context;
};

/* Either function may be NULL. Code runs several times slower while `accesses` is set, but is kept
 * in both forms, so changing is cheap. */
void engine_observe(struct engine *engine, struct engine_observer observer);

/* What the instruction at rip is about to touch, if it has such an operand. */
bool engine_next_access(struct engine *engine, struct engine_access *out);

/* As engine_physical_address(), and gives the last entry of the walk too. */
bool engine_page_entry(const struct engine *engine, uint64_t address, uint64_t *physical,
                       uint64_t *entry);
