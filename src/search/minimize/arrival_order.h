/* The order in which a trial's threads arrive at some scheduling points. Narrowing uses it to find
 * other places for a hold. */
#pragma once

#include "search/trial/trial.h"

struct point_arrival {
    uint32_t thread;  /* an index into the paths */
    uint64_t address; /* or 0 for a hold that is not at an address */
    uint64_t count;   /* of this thread's arrivals there, from 1 */
};

/* A zeroed one is empty. */
struct arrival_order {
    struct string_list paths;
    struct buffer arrivals; /* of struct point_arrival */
    struct buffer held;     /* for each hold in turn, the index of its arrival, as a size_t */
};

#define AUTO_ARRIVAL_ORDER CLEANUP(arrival_order_free)

/* Replaces *out by running the trial's own holds again. `points` are addresses, all different. */
bool arrival_order_read(struct arrival_order *out, const struct trial *trial,
                        const struct holds *holds, const struct buffer *points,
                        const struct trial_rules *rules, struct runner *runner, struct error *err);
void arrival_order_free(struct arrival_order *order);

size_t arrival_order_length(const struct arrival_order *order);
/* The index of the arrival at which that hold was made, or SIZE_MAX. */
size_t arrival_order_index_of(const struct arrival_order *order, size_t hold);
/* The index of the same thread's next arrival, or SIZE_MAX. */
size_t arrival_order_next(const struct arrival_order *order, size_t index);
/* Moves a hold to the arrival at `index`, borrowing the path. Returns false if it cannot be
 * there. */
bool arrival_order_move(const struct arrival_order *order, size_t index, struct decision *hold);
