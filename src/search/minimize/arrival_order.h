/* The order in which a trial's threads come to some points. It tells where else a hold could be. */
#pragma once

#include "search/trial/trial.h"

struct point_arrival {
    uint32_t thread;         /* an index into the paths */
    uint64_t address, count; /* 0 for a hold that is not at an address */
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
/* Moves a hold to a arrival, borrowing the path. It fails if there is none to move it to. */
bool arrival_order_move(const struct arrival_order *order, size_t index, struct decision *hold);
