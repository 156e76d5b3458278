/* The host's breakpoints. Translated code is cut at each: no block runs into such an address and
 * none that starts there is linked to, so every arrival goes through the dispatcher.
 *
 * Cutting drops a page's code, so a cut outlives its breakpoint until it has cost as much. */
#pragma once

#include "base/buffer.h"
#include "base/u64_map.h"

#include <stdbool.h>

struct soft;

struct breakpoints {
    struct u64_map cuts; /* by address: BREAKPOINT_SET, or how many more arrivals it is kept for */
    size_t cut_count;
    struct buffer addresses; /* of those that are set */
    bool reported;           /* the last stop was at one, after this many instructions */
    uint64_t reported_at;
};

#define BREAKPOINT_SET UINT64_MAX

static inline bool breakpoints_cut(const struct breakpoints *breakpoints, uint64_t address) {
    return breakpoints->cut_count && u64_map_get(&breakpoints->cuts, address);
}

/* engine_set_breakpoints(). */
void breakpoints_set(void *self, const uint64_t *addresses, size_t count);

/* For the dispatcher, at a cut. Returns whether to stop. */
bool breakpoints_arrive(struct soft *engine);

void breakpoints_free(struct breakpoints *breakpoints);
