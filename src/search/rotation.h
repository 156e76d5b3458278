/* Decides which cause each trial of a search varies. The causes take turns, in an order that
 * depends only on the limits and never on the results. */
#pragma once

#include "search/trial/causes.h"

/* How many trials there may be. UINT64_MAX is no limit. */
struct cause_limits {
    bool listed[CAUSE_COUNT];    /* in --vary */
    uint64_t listed_in_all;      /* for those together, or 0 to give each its default */
    uint64_t extra[CAUSE_COUNT]; /* beyond that total, and even if it is not listed */
};

struct rotation {
    uint64_t left[CAUSE_COUNT], extra[CAUSE_COUNT], left_in_all;
    uint64_t taken[CAUSE_COUNT];
    size_t cursor; /* over every pair of a position in the round and a cause */
};

/* Without `has_schedules`, no two threads were alive together and the schedule gets no turns. */
struct rotation rotation_start(const struct cause_limits *limits, bool has_schedules);
/* Returns false once all have had their turns. *number counts that cause's trials from 0. */
bool rotation_next(struct rotation *rotation, enum cause *cause, uint64_t *number);
bool rotation_is_over(struct rotation rotation);
