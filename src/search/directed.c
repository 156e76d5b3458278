#include "search/directed.h"

#include "search/pace.h"
#include "search/places.h"

#include <math.h>
#include <stdlib.h>

/* What is left of a suspect's weight after a try, and the least that is still worth one. */
#define TRIED_DISCOUNT 0.125
#define LEAST_WEIGHT 0.01

static const double suspicion_weights[SUSPICION_COUNT] = {
    [SUSPECT_LOST_UPDATE] = 64, [SUSPECT_SPLIT_UPDATE] = 32, [SUSPECT_SECOND_LOOK] = 8,
    [SUSPECT_RACE] = 6,         [SUSPECT_SYNC] = 1,          [SUSPECT_GUARDED] = 1,
};

enum {
    WHOLE = 100,
    /* In how many steered trials of a hundred. */
    SHARE_EVERYTHING = 20,
    SHARE_NEIGHBOURS = 45, /* and the rest take a few variables */
    SHARE_UNIFORM = 20,
    SHARE_DELAYS = 10,
    SHARE_DELAYS_IF_BUSY = 50,
    SHARE_OUTLASTING_NAPS = 30,

    MAX_POINTS = 256,
    FEW = 3,
    NEAREST_BYTES = 256,
    FARTHEST_BYTES = 1 << 16,
    FEW_ARRIVALS = 300, /* that many can all be steered, with a list short enough to narrow */
    MOST_HOLDS = 2000,
    SHORTEST_GAP_NS = 50000,
};

struct directed {
    struct directed_config config;
    struct random random;
    struct sharing known;
    unsigned *tries; /* of each suspect */
};

struct directed *directed_create(const struct directed_config *config, struct sharing *sharing) {
    struct directed *planner = memory_new(1, sizeof *planner);
    *planner = (struct directed){
        *config, random_seeded(config->seed, 1), *sharing,
        memory_new(sharing->suspects.size / sizeof(struct suspect) + 1, sizeof(unsigned))};
    *sharing = (struct sharing){0};
    return planner;
}

void directed_destroy(struct directed *planner) {
    sharing_free(&planner->known);
    free(planner->tries);
    free(planner);
}

void directed_learn(struct directed *planner, const struct sharing *sharing) {
    sharing_merge(&planner->known, sharing);
}

static bool chance(struct directed *planner, unsigned share) {
    return random_below(&planner->random, WHOLE) < share;
}

/* Draws an index in one pass over the weights. A zeroed one has had none. */
struct lottery {
    double total;
    size_t winner;
};

static void enter(struct directed *planner, struct lottery *lottery, size_t index, double weight) {
    lottery->total += weight;
    if (weight > 0 && random_fraction(&planner->random) * lottery->total < weight)
        lottery->winner = index;
}

static const struct point *course_points(const struct course *course, size_t *count) {
    *count = course->points.size / sizeof(struct point);
    return (const struct point *)course->points.data;
}

static void add_point(struct course *course, const struct point *point) {
    size_t count = 0;
    const struct point *points = course_points(course, &count);
    for (size_t i = 0; i < count; i++)
        if (points[i].address == point->address)
            return;
    if (count < MAX_POINTS || (point->traits & TRAIT_EXIT))
        buffer_append(&course->points, point, sizeof *point);
}

/* Those within `reach` of `address` that have one of the traits. */
static void add_points(struct directed *planner, struct course *course, unsigned traits,
                       uint64_t address, uint64_t reach) {
    size_t count = 0;
    const struct point *points = sharing_points(&planner->known, &count);
    size_t first = random_below(&planner->random, count); /* in case they do not all fit */
    for (size_t i = 0; i < count; i++) {
        const struct point *point = &points[(first + i) % count];
        uint64_t distance =
            point->address > address ? point->address - address : address - point->address;
        if ((point->traits & traits) && distance <= reach)
            add_point(course, point);
    }
}

static void add_variable(struct directed *planner, struct course *course,
                         const struct variable *variable) {
    size_t count = 0;
    const struct point *points = sharing_points(&planner->known, &count);
    for (size_t i = 0; i < variable->point_count; i++)
        add_point(course, &points[variable->points[i]]);
}

/* Returns how many arrivals there were in all. */
static uint64_t count_arrivals(const struct directed *planner, struct course *course) {
    size_t count = 0;
    size_t thread_count = 0;
    const struct point *points = course_points(course, &count);
    const uint64_t *threads = sharing_thread_keys(&planner->known, &thread_count);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += points[i].arrivals < PILOT_MAX_ARRIVALS ? points[i].arrivals : PILOT_MAX_ARRIVALS;
    for (size_t t = 0; t < thread_count; t++) {
        uint64_t *arrivals = tally_at(&course->arrivals, threads[t]);
        *arrivals = 1;
        for (size_t i = 0; i < count; i++)
            *arrivals += tally_get(&planner->known.thread_arrivals,
                                   sharing_arrivals_key(threads[t], points[i].address));
    }
    return total;
}

static void choose_policy(struct directed *planner, struct course *course) {
    uint64_t arrivals = count_arrivals(planner, course);
    bool busy = arrivals > FEW_ARRIVALS;
    if (chance(planner, busy ? SHARE_DELAYS_IF_BUSY : SHARE_DELAYS)) {
        course->policy = POLICY_DELAYS;
        course->max_holds = random_magnitude(&planner->random, 1, busy ? FEW_ARRIVALS / FEW : FEW);
        if (chance(planner, SHARE_OUTLASTING_NAPS) &&
            planner->config.longest_sleep_ns > PACE_SLEEPERS_TURN_NS / 2)
            course->min_ns = PACE_SLEEPERS_TURN_NS;
        return;
    }
    course->policy = chance(planner, SHARE_UNIFORM) ? POLICY_UNIFORM : POLICY_PRIORITIES;
    course->max_holds =
        busy ? random_magnitude(&planner->random, FEW_ARRIVALS / FEW, MOST_HOLDS) : MOST_HOLDS;
    if (busy && !course->after_hold && !course->addresses.size && random_below(&planner->random, 2))
        course->skipped = random_below(&planner->random, arrivals);
}

/* Without points so far, the course only keeps a process from leaving its held threads behind. */
static bool finish_course(struct directed *planner, struct course *course) {
    bool steers = course->points.size > 0;
    if (steers)
        choose_policy(planner, course);
    add_points(planner, course, TRAIT_EXIT, 0, UINT64_MAX);
    course->seed = random_next(&planner->random);
    course->max_ns = planner->config.longest_hold_ns;
    return steers;
}

bool directed_plan_suspect(struct directed *planner, struct holds *holds, struct course *course) {
    size_t count = 0;
    const struct suspect *suspects = sharing_suspects(&planner->known, &count);
    struct lottery lottery = {0};
    for (size_t i = 0; i < count; i++) {
        double weight =
            suspicion_weights[suspects[i].suspicion] * pow(TRIED_DISCOUNT, planner->tries[i]);
        enter(planner, &lottery, i, weight < LEAST_WEIGHT ? 0 : weight);
    }
    if (lottery.total == 0)
        return false;

    const struct suspect *suspect = &suspects[lottery.winner];
    unsigned tries = planner->tries[lottery.winner]++;
    size_t instances = suspect->seen < SUSPECT_INSTANCES ? suspect->seen : SUSPECT_INSTANCES;
    const struct instance *instance =
        &suspect->instances[(planner->config.seed + tries) % instances];
    /* The other thread may be asleep until then. */
    uint64_t wait = planner->config.longest_sleep_ns > SHORTEST_GAP_NS
                        ? instance->gap_ns + instance->gap_ns / 4
                        : 0;
    wait = wait < PACE_LONGEST_STALL_NS ? wait : PACE_LONGEST_STALL_NS;
    holds_add(holds,
              &(struct decision){.thread = planner->config.paths->items[instance->thread - 1],
                                 .count = instance->calls,
                                 .instructions = instance->instructions,
                                 .min_ns = wait,
                                 .max_ns = wait + planner->config.longest_hold_ns});
    /* If that alone has changed nothing, the other thread may have to be stopped halfway. */
    course->after_hold = true;
    if (tries >= instances && instance->variable)
        add_variable(planner, course,
                     &sharing_variables(&planner->known, &count)[instance->variable - 1]);
    finish_course(planner, course);
    return true;
}

static double weight_of_variable(const struct variable *variable) {
    const double racy = 4, guarded = 0.2;
    double kind = variable->traits & TRAIT_RACY   ? racy
                  : variable->traits & TRAIT_SYNC ? 1
                                                  : guarded;
    return kind * log2(1 + (double)variable->conflicts);
}

static const struct variable *draw_variable(struct directed *planner) {
    size_t count = 0;
    const struct variable *variables = sharing_variables(&planner->known, &count);
    struct lottery lottery = {0};
    for (size_t i = 0; i < count; i++)
        enter(planner, &lottery, i, weight_of_variable(&variables[i]));
    return lottery.total > 0 ? &variables[lottery.winner] : NULL;
}

/* An address is the sharper, but moves if memory is handed out in another order. */
static void add_few_variables(struct directed *planner, struct course *course,
                              const struct variable *variable) {
    bool by_address = random_below(&planner->random, 2);
    for (uint64_t left = 1 + random_below(&planner->random, FEW); left > 0; left--) {
        add_variable(planner, course, variable);
        by_address = by_address && variable->address_count;
        buffer_append(&course->addresses, variable->addresses,
                      variable->address_count * sizeof *variable->addresses);
        variable = draw_variable(planner);
    }
    if (!by_address)
        buffer_truncate(&course->addresses, 0);
}

/* Code that belongs together lies together, which keeps libraries out without knowing them. */
static void add_neighbours(struct directed *planner, struct course *course,
                           const struct variable *variable) {
    size_t count = 0;
    const struct point *points = sharing_points(&planner->known, &count);
    const struct point *centre =
        &points[variable->points[random_below(&planner->random, variable->point_count)]];
    add_variable(planner, course, variable);
    add_points(planner, course, TRAIT_RACY | TRAIT_SYNC, centre->address,
               random_magnitude(&planner->random, NEAREST_BYTES, FARTHEST_BYTES));
}

bool directed_plan_memory(struct directed *planner, struct course *course) {
    const struct variable *variable = draw_variable(planner);
    if (!variable)
        return false;
    uint64_t drawn = random_below(&planner->random, WHOLE);
    if (drawn < SHARE_EVERYTHING) {
        add_variable(planner, course, variable);
        add_points(planner, course, TRAIT_RACY | TRAIT_SYNC, 0, UINT64_MAX);
    } else if (drawn < SHARE_EVERYTHING + SHARE_NEIGHBOURS) {
        add_neighbours(planner, course, variable);
    } else {
        add_few_variables(planner, course, variable);
    }
    return finish_course(planner, course);
}

/* The fewer calls are points, the likelier any one order of them is. */
bool directed_plan_calls(struct directed *planner, struct course *course) {
    size_t count = 0;
    const struct point *points = sharing_points(&planner->known, &count);
    uint64_t salt = random_next(&planner->random);
    unsigned share = chance(planner, WHOLE / 2) ? WHOLE : WHOLE / 2;
    for (size_t i = 0; i < count; i++)
        if ((points[i].traits & TRAIT_CALL) && tally_key(salt, points[i].call) % WHOLE < share)
            add_point(course, &points[i]);
    return course->points.size > 0 && finish_course(planner, course);
}

void directed_plan_coin(struct directed *planner, struct course *course) {
    add_points(planner, course, TRAIT_RACY | TRAIT_SYNC | TRAIT_GUARDED | TRAIT_CALL, 0,
               UINT64_MAX);
    finish_course(planner, course);
    course->policy = POLICY_COIN;
    course->max_holds = MOST_HOLDS;
    course->skipped = course->min_ns = 0;
}
