#include "search/source/other_side.h"

enum {
    REACH = 4096, /* in accesses by the held actor, on either side of the hold */
    MOST_WORDS = 3,
    SCALE = 1 << 20,
    LIBRARY_PLACES = 16, /* are as far as one of the user's */
};

/* These are guesses, which only have to put the accesses in a sensible order. */
#define FACTOR_READS 0.75
#define FACTOR_OVERWRITES 0.75 /* what the held actor only writes too */
#define FACTOR_LOCK 0.125
#define FACTOR_OUTSIDE_PROGRAM (1.0 / 64) /* the actor has never been in the user's code */

static const double rank_factors[] = {
    [RANK_RUNTIME] = 0.125,   [RANK_SYSTEM] = 0.5, [RANK_DEPENDENCY] = 0.5,
    [RANK_WITHOUT_LINES] = 1, [RANK_OWN] = 1,
};

/* By location and whether it writes, how near to the hold the held actor uses it, up to SCALE on
 * each side. What it uses on both sides thus counts most. */
struct nearness {
    struct u64_map sides[2];
};

static uint64_t key_of(uint32_t location, bool writes) {
    return 2 * (uint64_t)location + writes;
}

static uint64_t distance(uint32_t a, uint32_t b) {
    return a > b ? a - b : b - a;
}

static void note_use(struct u64_map *side, const struct history_hold *hold,
                     const struct history_access *access) {
    uint64_t places = distance(access->progress.own_places, hold->progress.own_places) +
                      distance(access->progress.places, hold->progress.places) / LIBRARY_PLACES;
    uint64_t *nearness = u64_map_at(side, key_of(access->location, access->writes));
    *nearness = *nearness ?: SCALE / (4 + places);
}

static void measure(struct nearness *out, const struct history *history,
                    const struct history_hold *hold) {
    size_t count = 0;
    const struct history_access *accesses = history_accesses(history, &count);
    uint32_t link = hold->last_access;
    for (size_t i = 0; link && i < REACH; i++, link = accesses[link - 1].previous)
        note_use(&out->sides[0], hold, &accesses[link - 1]);
    for (size_t i = hold->first, seen = 0; i < count && seen < REACH; i++) {
        if (accesses[i].actor != hold->actor)
            continue;
        note_use(&out->sides[1], hold, &accesses[i]);
        seen++;
    }
}

static double weigh(const struct nearness *nearness, const struct history_access *access) {
    double weight = 0;
    for (size_t side = 0; side < ARRAY_LENGTH(nearness->sides); side++) {
        uint64_t written = u64_map_get(&nearness->sides[side], key_of(access->location, true));
        uint64_t read = u64_map_get(&nearness->sides[side], key_of(access->location, false));
        weight += access->writes && read > written
                      ? (double)read
                      : (double)written * (access->writes && !read ? FACTOR_OVERWRITES : 1);
    }
    return weight * (access->writes ? 1 : FACTOR_READS) *
           (access->use == MEMORY_DATA && !access->is_wait ? 1 : FACTOR_LOCK) *
           rank_factors[access->rank] * (access->progress.own_places ? 1 : FACTOR_OUTSIDE_PROGRAM);
}

/* What an actor did at one arrival at a place, with its weightiest access. */
struct deed {
    const struct history_access *access;
    double most, sum;
};

/* A change to a collection touches several words, where a runtime's cache has one. Returns the
 * deed's weight so far. */
static double add_to_deed(struct deed *deed, const struct history_access *access, double weight) {
    if (!deed->access || deed->access->actor != access->actor ||
        deed->access->progress.places != access->progress.places)
        *deed = (struct deed){.access = access};
    if (weight > deed->most)
        *deed = (struct deed){access, weight, deed->sum};
    deed->sum += weight;
    return deed->sum < MOST_WORDS * deed->most ? deed->sum : MOST_WORDS * deed->most;
}

static struct other_side find(const struct history *history, const struct history_hold *hold) {
    const struct history_access *accesses = history_accesses(history, NULL);
    struct nearness nearness = {0};
    measure(&nearness, history, hold);
    const struct history_access *best = NULL;
    double best_weight = 0;
    struct deed deed = {0};
    for (const struct history_access *access = accesses + hold->first;
         access < accesses + hold->end; access++) {
        if (access->actor == hold->actor || access->use == MEMORY_UNLOCKS)
            continue;
        double weight = add_to_deed(&deed, access, weigh(&nearness, access));
        if (weight > best_weight || (best_weight == 0 && rank_is_own(access->rank))) {
            best = deed.access;
            best_weight = weight;
        }
    }
    u64_map_free(&nearness.sides[0]);
    u64_map_free(&nearness.sides[1]);
    if (!best)
        return (struct other_side){.hold_step = hold->step};
    const struct history_slice *slice = &history_slices(history, NULL)[best->slice];
    return (struct other_side){hold->step,     slice->tid,   slice->step,
                               best->position, best->writes, best_weight > 0};
}

/* A thread that has been released may be overtaken before it has left the place of its hold. */
static struct other_side find_after_release(const struct history *history,
                                            struct history_hold hold) {
    size_t count = 0;
    const struct history_access *accesses = history_accesses(history, &count);
    while (hold.end < count && (accesses[hold.end].actor != hold.actor ||
                                accesses[hold.end].progress.own_places <= hold.progress.own_places))
        hold.end++;
    return find(history, &hold);
}

void other_sides_find(struct buffer *out, const struct history *history) {
    size_t count = 0;
    const struct history_hold *holds = history_holds(history, &count);
    for (size_t i = 0; i < count; i++) {
        struct other_side side = find(history, &holds[i]);
        if (!side.tid && holds[i].progress.own_places)
            side = find_after_release(history, holds[i]);
        if (holds[i].progress.places || side.tid)
            buffer_append(out, &side, sizeof side);
    }
}
