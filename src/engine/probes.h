/* Looking at a guest while it runs: breakpoints and watches. They are no part of the CPU's state,
 * outlast a load, and never change what the guest does or counts. There is no limit on their number
 * or size. */
#pragma once

#include "engine/engine.h"

/* Replaces the breakpoints, which are virtual addresses in any address space and either ring. The
 * run stops with ENGINE_STOP_BREAKPOINT before such an instruction, and running again executes it.
 * If it then faults or is interrupted, there is another stop when it is next tried. */
void engine_set_breakpoints(struct engine *engine, const uint64_t *addresses, size_t count);

enum {
    ENGINE_WATCH_READ = 1 << 0,
    ENGINE_WATCH_WRITE = 1 << 1,
    /* For a physical watch: after engine_memory_writable(), the next run stops at once. */
    ENGINE_WATCH_MONITOR = 1 << 2,
};

struct engine_watch {
    uint64_t address, size;
    unsigned kinds;
    bool is_virtual; /* in any address space; otherwise physical */
};

/* Replaces the watches. The run stops with ENGINE_STOP_WATCH once an instruction that touched one
 * has completed, in either ring, even if it stored what was there. A repeated string instruction
 * stops when it is next counted. The monitor's own reads are not seen. */
void engine_set_watches(struct engine *engine, const struct engine_watch *watches, size_t count);

struct engine_watch_hit {
    size_t index;               /* of the watch; a write is reported before a read */
    uint64_t rip;               /* of the instruction */
    uint64_t address, physical; /* of the first watched byte that it touched */
    bool written, user;
    bool by_monitor; /* then only `index` and `physical` are set */
};

/* Of the latest ENGINE_STOP_WATCH. */
struct engine_watch_hit engine_watch_hit(const struct engine *engine);
