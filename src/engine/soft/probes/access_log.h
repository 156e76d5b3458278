/* The accesses of ring 3, for an observer. While there is one, user code has code pages of its own,
 * whose blocks append an entry before each instruction with a memory operand. */
#pragma once

#include "engine/accesses.h"

struct lowering;
struct soft;

enum { ACCESS_LOG_ENTRIES = 4096 };

/* In the arena. Until it is drained, an entry's position is the counter. No more instructions run
 * between two drains than it has entries. */
struct access_log {
    struct engine_access *next;
    struct engine_access entries[ACCESS_LOG_ENTRIES];
};

/* engine_observe() and engine_next_access(). */
void access_log_observe(void *self, struct engine_observer observer);
bool access_log_next(void *self, struct engine_access *out);

/* Writes the code that logs the instruction in hand. It overwrites both scratch registers. */
void access_log_lower(struct lowering *lowering);

/* On leaving translated code that has completed `done` instructions, before they are counted. */
void access_log_drain(struct soft *engine, uint64_t done);

/* Tells the observer of the SYSCALL at rip. */
void access_log_system_call(struct soft *engine);
