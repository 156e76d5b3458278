/* Narrowing by moving holds. Those of a steered trial take turns and lean on each other, so that
 * none can be dropped although fewer would do in other places. */
#include "base/random.h"
#include "search/minimize/arrival_order.h"
#include "search/minimize/narrowing.h"

enum {
    SHORT_LIST = 3,
    RUNS_IF_SHORT = 150,
    EFFORT_IF_NEARLY_SHORT = 4,
    EFFORT_IF_LONG = 24,
    MOST_REPLACED = 5,
    FARTHEST_STOP = 64,
    SIDESTEP_ONE_IN = 6,
    MOST_POSTPONEMENTS = 24,
};

/* What may go into bettering a list that is short already, or into moving its holds on. */
#define POLISH_ALLOWANCE 600000000ULL

#define AUTO_ITINERARY CLEANUP(itinerary_free)

static bool read_itinerary(struct narrowing *narrowing, struct itinerary *out) {
    AUTO_HOLDS struct holds holds = narrowing_copy(narrowing);
    narrowing->failed =
        narrowing->failed || !itinerary_read(out, narrowing->best, &holds, narrowing->points,
                                             narrowing->rules, narrowing->runner, narrowing->err);
    return !narrowing->failed;
}

/* Adds a hold near one of `count` that have been taken out, and as long as one of those. */
static void add_near(struct holds *holds, const struct itinerary *itinerary, struct random *random,
                     const struct decision *all, size_t first, size_t count) {
    struct decision hold = all[first + random_below(random, count)];
    size_t place = itinerary_place_of(itinerary, first + random_below(random, count));
    size_t distance = random_magnitude(random, 1, FARTHEST_STOP) - 1;
    if (place == SIZE_MAX)
        return;
    size_t last = itinerary_length(itinerary) - 1;
    place = random_below(random, 2) ? place + distance : place > distance ? place - distance : 0;
    if (itinerary_move(itinerary, place < last ? place : last, &hold))
        holds_add(holds, &hold);
}

/* Mostly it replaces some neighbours with fewer. A step aside, with as many, leads out of a spot
 * from which no such step works. */
static bool attempt_replacement(struct narrowing *narrowing, const struct itinerary *itinerary,
                                struct random *random) {
    size_t total = narrowing_count(narrowing);
    bool aside = random_below(random, SIDESTEP_ONE_IN) == 0;
    size_t most = total < MOST_REPLACED ? total : MOST_REPLACED;
    size_t count = aside ? 1 : random_magnitude(random, 2, most);
    size_t first = random_below(random, total - count + 1);
    struct holds holds = narrowing_copy(narrowing);
    holds_remove(&holds, first, count);
    for (size_t added = aside ? 1 : random_below(random, count < SHORT_LIST ? count : SHORT_LIST);
         added > 0; added--)
        add_near(&holds, itinerary, random, narrowing_holds(narrowing), first, count);
    return narrowing_attempt(narrowing, holds);
}

/* `runs` and `spent` are since the list last got shorter. */
static bool is_worth_more(const struct narrowing *narrowing, uint64_t runs, uint64_t spent) {
    size_t count = narrowing_count(narrowing);
    uint64_t effort = count <= SHORT_LIST       ? 1
                      : count == SHORT_LIST + 1 ? EFFORT_IF_NEARLY_SHORT
                                                : EFFORT_IF_LONG;
    return count > 1 && narrowing_may_go_on(narrowing) && runs < effort * RUNS_IF_SHORT &&
           spent < effort * POLISH_ALLOWANCE;
}

void narrowing_replace(struct narrowing *narrowing) {
    AUTO_ITINERARY struct itinerary itinerary = {0};
    struct random random = random_seeded(0, 0);
    uint64_t runs = narrowing->runs;
    uint64_t spent = narrowing->spent;
    for (bool changed = true;
         narrowing->points->size &&
         is_worth_more(narrowing, narrowing->runs - runs, narrowing->spent - spent);) {
        size_t before = narrowing_count(narrowing);
        if (changed && !read_itinerary(narrowing, &itinerary))
            return;
        changed = attempt_replacement(narrowing, &itinerary, &random);
        if (narrowing_count(narrowing) < before) {
            runs = narrowing->runs;
            spent = narrowing->spent;
        }
    }
}

static bool postpone(struct narrowing *narrowing, const struct itinerary *itinerary, size_t index) {
    struct holds holds = narrowing_copy(narrowing);
    struct decision hold = narrowing_holds(narrowing)[index];
    if (!itinerary_move(itinerary, itinerary_next(itinerary, itinerary_place_of(itinerary, index)),
                        &hold)) {
        holds_free(&holds);
        return false;
    }
    holds_remove(&holds, index, 1);
    holds_add(&holds, &hold);
    return narrowing_attempt(narrowing, holds);
}

void narrowing_postpone(struct narrowing *narrowing) {
    AUTO_ITINERARY struct itinerary itinerary = {0};
    uint64_t spent = narrowing->spent;
    bool changed = true;
    for (size_t i = 0; narrowing->points->size && i < narrowing_count(narrowing); i++) {
        for (size_t moves = 0;
             moves < MOST_POSTPONEMENTS && narrowing_may_go_on(narrowing) &&
             narrowing->spent - spent < POLISH_ALLOWANCE && i < narrowing_count(narrowing);
             moves++) {
            if (changed && !read_itinerary(narrowing, &itinerary))
                return;
            changed = postpone(narrowing, &itinerary, i);
            if (!changed)
                break;
        }
    }
}
