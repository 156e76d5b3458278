/* The host's breakpoints. Translated code is cut at each: no block runs into such an address, and
 * the block that starts there has a gate of its own, which is closed while the breakpoint is set.
 *
 * Making a cut drops a page's code, whereas an open gate costs next to nothing. So a cut outlives
 * its breakpoint, until the code cache is emptied. */
#pragma once

#include "base/buffer.h"
#include "base/u64_map.h"

#include <stdbool.h>

struct soft;

struct breakpoints {
    struct u64_map cuts;     /* by address, an enum cut_state */
    struct buffer addresses; /* of those that are set */
    bool reported;           /* the last stop was at one, after this many instructions */
    uint64_t reported_at;
};

static inline bool breakpoints_cut(const struct breakpoints *breakpoints, uint64_t address) {
    return breakpoints->cuts.count && u64_map_get(&breakpoints->cuts, address);
}

/* Addresses may share a gate, which costs only a needless visit to the dispatcher. */
int64_t *breakpoints_gate(const struct soft *engine, uint64_t address);

/* engine_set_breakpoints(). */
void breakpoints_set(void *self, const uint64_t *addresses, size_t count);

/* For the dispatcher, before each block that it enters. Returns whether to stop. */
bool breakpoints_arrive(struct soft *engine);

/* For when no translated code is left. */
void breakpoints_forget_idle_cuts(struct breakpoints *breakpoints);

void breakpoints_free(struct breakpoints *breakpoints);
