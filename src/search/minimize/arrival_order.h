/* The order in which a trial's threads come to some points. It tells where else a hold could be. */
#pragma once

#include "search/trial.h"

struct stop_on_way {
    uint32_t thread;           /* an index into the paths */
    uint64_t address, arrival; /* 0 for a hold that is not at an address */
};

/* A zeroed one is empty. */
struct itinerary {
    struct string_list paths;
    struct buffer stops; /* of struct stop_on_way */
    struct buffer held;  /* for each hold in turn, the index of its stop, as a size_t */
};

/* Replaces *out by running the trial's own holds again. `points` are addresses, all different. */
bool itinerary_read(struct itinerary *out, const struct trial *trial, const struct holds *holds,
                    const struct buffer *points, const struct trial_rules *rules,
                    struct runner *runner, struct error *err);
void itinerary_free(struct itinerary *itinerary);

size_t itinerary_length(const struct itinerary *itinerary);
/* The index of the stop at which that hold was made, or SIZE_MAX. */
size_t itinerary_place_of(const struct itinerary *itinerary, size_t hold);
/* The index of the same thread's next stop, or SIZE_MAX. */
size_t itinerary_next(const struct itinerary *itinerary, size_t index);
/* Moves a hold to a stop, borrowing the path. It fails if there is none to move it to. */
bool itinerary_move(const struct itinerary *itinerary, size_t index, struct decision *hold);
