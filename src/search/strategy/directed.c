#include "search/strategy/directed.h"

#include "search/strategy/hold_bounds.h"
#include "search/strategy/places.h"

#include <math.h>
#include <stdlib.h>

/* What is left of a suspect's weight after a try, and the least that is still worth one. */
#define TRIED_DISCOUNT 0.125
#define LEAST_WEIGHT 0.01
#define LIKELY_WEIGHT 4

static const double suspicion_weights[SUSPICION_COUNT] = {
    [SUSPECT_LOST_UPDATE] = 64, [SUSPECT_SPLIT_UPDATE] = 32, [SUSPECT_SECOND_LOOK] = 8,
    [SUSPECT_FILE] = 8,         [SUSPECT_RACE] = 6,          [SUSPECT_SYNC] = 1,
    [SUSPECT_GUARDED] = 1,
};

enum {
    WHOLE = 100,
    /* In how many trials of a hundred. */
    SHARE_DELAYS_IF_BUSY = 50,
    SHARE_OUTLASTING_NAPS = 30,
    SHARE_GATHERING_ALL = 70,
    SHARE_ALL_CALLS = 75,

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
    unsigned *tries;     /* of each suspect */
    struct u64_map aims; /* how often each point has been the first of a policy */
};

struct directed *directed_create(const struct directed_config *config, struct sharing *sharing) {
    struct directed *planner = memory_new(1, sizeof *planner);
    *planner = (struct directed){
        *config,
        random_seeded(config->seed, 1),
        *sharing,
        memory_new(BUFFER_COUNT(&sharing->suspects, struct suspect) + 1, sizeof(unsigned)),
        {0}};
    *sharing = (struct sharing){0};
    return planner;
}

void directed_destroy(struct directed *planner) {
    sharing_free(&planner->known);
    u64_map_free(&planner->aims);
    free(planner->tries);
    free(planner);
}

void directed_reseed(struct directed *planner, uint64_t seed) {
    planner->random = random_seeded(seed, 1);
}

void directed_learn(struct directed *planner, const struct sharing *sharing) {
    sharing_merge(&planner->known, sharing);
}

const struct sharing *directed_knowledge(const struct directed *planner) {
    return &planner->known;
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
    *count = BUFFER_COUNT(&course->points, struct point);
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
        total += points[i].arrivals < HOOK_MAX_ARRIVALS ? points[i].arrivals : HOOK_MAX_ARRIVALS;
    for (size_t t = 0; t < thread_count; t++) {
        uint64_t *arrivals = u64_map_at(&course->arrivals, threads[t]);
        *arrivals = 1;
        for (size_t i = 0; i < count; i++)
            *arrivals += u64_map_get(&planner->known.thread_arrivals,
                                     sharing_arrivals_key(threads[t], points[i].address));
        course->all_arrivals += *arrivals - 1;
    }
    return total;
}

static void outlast_naps(struct directed *planner, struct course *course) {
    if (chance(planner, SHARE_OUTLASTING_NAPS) &&
        planner->config.longest_sleep_ns > PACE_SLEEPERS_TURN_NS / 2)
        course->min_ns = PACE_SLEEPERS_TURN_NS;
}

/* Early ones are somewhat the likelier. */
static uint64_t draw_arrival(struct directed *planner, uint64_t arrivals) {
    uint64_t drawn = random_below(&planner->random, arrivals ? arrivals : 1);
    return chance(planner, WHOLE / 2) ? drawn : random_below(&planner->random, drawn + 1);
}

static void aim_at_first_point(struct directed *planner, struct course *course, uint64_t arrivals) {
    size_t count = 0;
    uint64_t own = course_points(course, &count)->arrivals;
    own = own < HOOK_MAX_ARRIVALS ? own : HOOK_MAX_ARRIVALS;
    bool gathers = course->policy == POLICY_GATHER;
    course->skipped =
        gathers && chance(planner, SHARE_GATHERING_ALL) ? 0 : draw_arrival(planner, own);
    course->cut_after = draw_arrival(planner, arrivals);
    course->max_holds = gathers ? FEW_ARRIVALS / FEW : 2;
    outlast_naps(planner, course);
}

static void set_policy(struct directed *planner, struct course *course, enum policy policy) {
    uint64_t arrivals = count_arrivals(planner, course);
    bool busy = arrivals > FEW_ARRIVALS;
    course->policy = policy;

    if (policy == POLICY_GATHER || policy == POLICY_CUT) {
        aim_at_first_point(planner, course, arrivals);
    } else if (policy == POLICY_DELAYS || (busy && chance(planner, SHARE_DELAYS_IF_BUSY))) {
        course->policy = POLICY_DELAYS;
        course->max_holds = random_magnitude(&planner->random, 1, busy ? FEW_ARRIVALS / FEW : FEW);
        outlast_naps(planner, course);
    } else {
        course->max_holds =
            busy ? random_magnitude(&planner->random, FEW_ARRIVALS / FEW, MOST_HOLDS) : MOST_HOLDS;
        if (busy && !course->after_hold && !course->addresses.size && chance(planner, WHOLE / 2))
            course->skipped = random_below(&planner->random, arrivals);
    }
}

/* Without points so far, the course only keeps a process from leaving its held threads behind. */
static void finish_course(struct directed *planner, struct course *course, enum policy policy) {
    if (course->points.size > 0)
        set_policy(planner, course, policy);
    add_points(planner, course, TRAIT_EXIT, 0, UINT64_MAX);
    course->seed = random_next(&planner->random);
    course->max_ns = planner->config.longest_hold_ns;
}

bool directed_plan_suspect(struct directed *planner, bool only_likely, struct holds *holds,
                           struct course *course) {
    size_t count = 0;
    const struct suspect *suspects = sharing_suspects(&planner->known, &count);
    struct lottery lottery = {0};
    for (size_t i = 0; i < count; i++) {
        double weight =
            suspicion_weights[suspects[i].suspicion] * pow(TRIED_DISCOUNT, planner->tries[i]);
        enter(planner, &lottery, i,
              weight < (only_likely ? LIKELY_WEIGHT : LEAST_WEIGHT) ? 0 : weight);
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
    if (tries >= instances && suspect->suspicion == SUSPECT_FILE)
        add_points(planner, course, TRAIT_CALL, 0, UINT64_MAX);
    finish_course(planner, course, POLICY_PRIORITIES);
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

/* The fewer calls are points, the likelier any one order of them is. */
static void add_calls(struct directed *planner, struct course *course) {
    size_t count = 0;
    const struct point *points = sharing_points(&planner->known, &count);
    uint64_t salt = random_next(&planner->random);
    unsigned share = chance(planner, SHARE_ALL_CALLS) ? WHOLE : WHOLE / 2;
    for (size_t i = 0; i < count; i++)
        if ((points[i].traits & TRAIT_CALL) && hash_number(salt, points[i].call) % WHOLE < share)
            add_point(course, &points[i]);
}

/* Each is drawn the less often, the more it has been. */
static const struct point *draw_point(struct directed *planner, enum policy policy) {
    const double acts = 6;
    const double racy = 2;
    size_t count = 0;
    const struct point *points = sharing_points(&planner->known, &count);
    struct lottery lottery = {0};
    for (size_t i = 0; i < count; i++) {
        unsigned traits = points[i].traits;
        double weight = (traits & TRAIT_ACTS ? acts : 1) * (traits & TRAIT_RACY ? racy : 1);
        uint64_t tries = u64_map_get(&planner->aims, hash_number(points[i].address, policy));
        if (traits & (TRAIT_RACY | TRAIT_SYNC | TRAIT_CALL))
            enter(planner, &lottery, i,
                  weight / pow(1 + (double)tries, policy == POLICY_GATHER ? FEW : 1));
    }
    if (lottery.total == 0)
        return NULL;
    ++*u64_map_at(&planner->aims, hash_number(points[lottery.winner].address, policy));
    return &points[lottery.winner];
}

/* One point, and for a cut also those that touch what it does. */
static void add_one(struct directed *planner, struct course *course, enum policy policy) {
    const struct point *point = draw_point(planner, policy);
    if (!point)
        return;
    add_point(course, point);
    if (policy != POLICY_CUT)
        return;
    size_t count = 0;
    size_t index = (size_t)(point - sharing_points(&planner->known, &count));
    const struct variable *variables = sharing_variables(&planner->known, &count);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < variables[i].point_count; j++)
            if (variables[i].points[j] == index)
                add_variable(planner, course, &variables[i]);
    if (point->traits & TRAIT_CALL)
        add_calls(planner, course);
}

bool directed_plan(struct directed *planner, struct tactic tactic, struct course *course) {
    enum selection selection = tactic.selection;
    const struct variable *variable = draw_variable(planner);
    if (selection == SELECT_ONE)
        add_one(planner, course, tactic.policy);
    else if (selection == SELECT_CALLS)
        add_calls(planner, course);
    else if (selection == SELECT_ALL)
        add_points(planner, course, TRAIT_RACY | TRAIT_SYNC | TRAIT_CALL, 0, UINT64_MAX);
    else if (variable)
        (selection == SELECT_NEIGHBOURS ? add_neighbours : add_few_variables)(planner, course,
                                                                              variable);
    if (!course->points.size)
        return false;
    finish_course(planner, course, tactic.policy);
    course->has_slow_threads = tactic.has_slow_threads;
    return true;
}

bool directed_plan_handovers(struct directed *planner, struct course *course) {
    enum { DRAWS = 32 };
    size_t count = 0;
    const struct point *points = sharing_points(&planner->known, &count);
    for (size_t i = 0; planner->known.has_timed_waits && count && i < DRAWS; i++) {
        const struct point *point = &points[random_below(&planner->random, count)];
        if (point->traits & TRAIT_GUARDED)
            add_point(course, point);
    }
    if (!course->points.size)
        return false;
    finish_course(planner, course, POLICY_DELAYS);
    course->max_holds = random_magnitude(&planner->random, FEW * FEW, FEW_ARRIVALS);
    course->min_ns = PACE_INTERPRETER_SLICE_NS;
    return true;
}

void directed_plan_coin(struct directed *planner, struct course *course) {
    add_points(planner, course, TRAIT_RACY | TRAIT_SYNC | TRAIT_GUARDED | TRAIT_CALL, 0,
               UINT64_MAX);
    finish_course(planner, course, POLICY_COIN);
    course->policy = POLICY_COIN;
    course->max_holds = MOST_HOLDS;
    course->skipped = course->min_ns = 0;
}
