#include "search/causes.h"

#include "base/random.h"
#include "base/units.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MINUTE_NS (60 * (int64_t)NS_PER_SECOND)
#define HOUR_NS (60 * MINUTE_NS)

enum {
    MANY_TRIALS = 256,
    FEW_TRIALS = 64, /* among other causes, for one whose best trials come first */
    /* Slow threads also bring out races, which are better told as a few holds. */
    SCHEDULES_BEFORE_SPEED = 48,
    /* A search seed moves each cause's numbers on by a multiple of every cycle in them. */
    NUMBERS_PER_SEARCH = 1200,
};

static const char *const names[CAUSE_COUNT] = {
    [CAUSE_SCHEDULE] = "schedule", [CAUSE_SEED] = "seed",   [CAUSE_DIRENTS] = "dirents",
    [CAUSE_CLOCK] = "clock",       [CAUSE_SPEED] = "speed", [CAUSE_IO] = "io",
    [CAUSE_DISK] = "disk",
};

const char *cause_name(enum cause cause) {
    return names[cause];
}

const char *cause_subject(enum cause cause) {
    static const char *const subjects[CAUSE_COUNT] = {
        [CAUSE_SCHEDULE] = "A schedule",
        [CAUSE_SEED] = "The seed",
        [CAUSE_DIRENTS] = "The order of a directory",
        [CAUSE_CLOCK] = "The clock",
        [CAUSE_SPEED] = "The machine's speed",
        [CAUSE_IO] = "A short or interrupted read or write",
        [CAUSE_DISK] = "A full disk",
    };
    return subjects[cause];
}

/* A correct program may give up when the disk is full. */
bool cause_is_in_all(enum cause cause) {
    return cause != CAUSE_DISK;
}

bool cause_parse(enum cause *out, const char *name) {
    for (*out = 0; *out < CAUSE_COUNT; ++*out)
        if (strcmp(name, names[*out]) == 0)
            return true;
    return false;
}

/* Schedules and seeds are found by chance, so they get more turns. */
static const enum cause round_of_turns[] = {
    CAUSE_SCHEDULE, CAUSE_DIRENTS, CAUSE_IO,    CAUSE_DISK, CAUSE_SEED,     CAUSE_CLOCK,
    CAUSE_SCHEDULE, CAUSE_SEED,    CAUSE_SPEED, CAUSE_SEED, CAUSE_SCHEDULE, CAUSE_SEED,
};

struct turns turns_start(const struct cause_limits *limits, bool has_schedules) {
    struct turns turns = {.left_in_all =
                              limits->listed_in_all ? limits->listed_in_all : UINT64_MAX};
    size_t listed = 0;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        listed += limits->listed[cause];
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        bool few = listed > 1 && cause != CAUSE_SCHEDULE && cause != CAUSE_SEED;
        turns.extra[cause] = limits->extra[cause];
        if (limits->listed[cause] && (has_schedules || cause != CAUSE_SCHEDULE))
            turns.left[cause] = limits->listed_in_all ? UINT64_MAX : few ? FEW_TRIALS : MANY_TRIALS;
    }
    return turns;
}

static bool take_turn(struct turns *turns, enum cause cause) {
    if (turns->extra[cause]) {
        turns->extra[cause]--;
        return true;
    }
    if (!turns->left[cause] || !turns->left_in_all ||
        (cause == CAUSE_SPEED && turns->left[CAUSE_SCHEDULE] &&
         turns->taken[CAUSE_SCHEDULE] < SCHEDULES_BEFORE_SPEED))
        return false;
    turns->left[cause]--;
    turns->left_in_all--;
    return true;
}

bool turns_take(struct turns *turns, enum cause *cause, uint64_t *number) {
    for (size_t i = 0; i < ARRAY_LENGTH(round_of_turns); i++) {
        *cause = round_of_turns[turns->place++ % ARRAY_LENGTH(round_of_turns)];
        if (take_turn(turns, *cause)) {
            *number = turns->taken[*cause]++;
            return true;
        }
    }
    return false;
}

bool turns_are_over(struct turns turns) {
    return !turns_take(&turns, &(enum cause){0}, &(uint64_t){0});
}

struct start_search {
    uint64_t branch_step, index;
};

static bool find_start(void *context, uint64_t index, const struct event *event) {
    struct start_search *search = context;
    search->index = index;
    return event->step < search->branch_step || event->pid == 0;
}

/* The clock is set as the command is executed, or at the branch if that is later. */
bool cause_planner_read_run(struct cause_planner *out, const struct trial_rules *rules,
                            const struct store *store, struct error *err) {
    const struct run_record *run = rules->unperturbed;
    struct start_search start = {rules->branch ? rules->branch->at.step : 0, 0};
    AUTO_TRACE struct trace *trace = NULL;
    const struct event *event = NULL;
    if (!record_open_trace(&trace, store, run, err) ||
        !trace_visit(trace, (struct trace_query){start.branch_step, UINT64_MAX, TRACE_ALL_KINDS},
                     find_start, &start, err))
        return false;
    if (start.index + 1 >= trace_length(trace))
        return true;
    if (!trace_get(trace, start.index, &event, err))
        return false;
    uint64_t start_ns = event->virtual_ns;
    uint64_t gaps = trace_length(trace) - 1 - start.index;
    out->length_ns = run->ending.virtual_ns - start_ns;
    for (size_t i = 0; i < CAUSE_MOMENTS; i++) {
        for (size_t side = 0; side < 2; side++) {
            if (!trace_get(trace, start.index + gaps * i / CAUSE_MOMENTS + side, &event, err))
                return false;
            out->moments_ns[i] += (event->virtual_ns - start_ns) / 2;
        }
    }
    return true;
}

/* 1/2, 1/4, 3/4, 1/8 and so on, which leaves no gap for long. */
static double spread(uint64_t number) {
    double fraction = 0;
    double weight = 1;
    for (number++; number; number /= 2) {
        weight /= 2;
        fraction += weight * (double)(number % 2);
    }
    return fraction;
}

/* Runs that see no edge go by, but look across one. An offset of 0 stands for just before. */
static const struct {
    enum abi_edge edge;
    int64_t offset_ns;
} near_edges[] = {
    {ABI_EDGE_MONTH, 0},
    {ABI_EDGE_YEAR, 0},
    {ABI_EDGE_LEAP_DAY, NS_PER_SECOND},
    {ABI_EDGE_YEAR, NS_PER_SECOND},
    {ABI_EDGE_DST_START, 0},
    {ABI_EDGE_DST_END, 0},
    {ABI_EDGE_EU_DST_START, 0},
    {ABI_EDGE_EU_DST_END, 0},
    {ABI_EDGE_MIDNIGHT, -12 * HOUR_NS},
    {ABI_EDGE_DST_END, NS_PER_SECOND},
    {ABI_EDGE_DST_START, NS_PER_SECOND},
    {ABI_EDGE_EU_DST_END, NS_PER_SECOND},
    {ABI_EDGE_EU_DST_START, NS_PER_SECOND},
    {ABI_EDGE_MONTH, NS_PER_SECOND},
    {ABI_EDGE_LEAP_DAY, 0},
    {ABI_EDGE_MIDNIGHT, NS_PER_SECOND},
    {ABI_EDGE_DST_START, -12 * HOUR_NS},
    {ABI_EDGE_DST_END, -12 * HOUR_NS},
};

static const enum abi_edge passing_edges[] = {ABI_EDGE_YEAR, ABI_EDGE_DST_END, ABI_EDGE_DST_START,
                                              ABI_EDGE_EU_DST_END, ABI_EDGE_EU_DST_START};

/* Every other trial has the edge inside the run, placed by time or by events in turn. */
static void plan_clock(const struct cause_planner *planner, uint64_t number,
                       struct abi_variation *out) {
    struct random random = random_seeded(planner->search_seed, number);
    uint64_t nth = number / 2;
    if (number % 2 && nth < ARRAY_LENGTH(near_edges)) {
        uint64_t before_ns = (planner->length_ns / NS_PER_SECOND + 2) * NS_PER_SECOND;
        out->clock_edge = near_edges[nth].edge;
        out->clock_offset_ns =
            near_edges[nth].offset_ns ? near_edges[nth].offset_ns : -(int64_t)before_ns;
        return;
    }
    uint64_t round = nth / ARRAY_LENGTH(passing_edges);
    double fraction = spread(round / 2);
    uint64_t ns = round % 2 ? planner->moments_ns[(size_t)(fraction * CAUSE_MOMENTS)]
                            : (uint64_t)(fraction * (double)planner->length_ns);
    out->clock_edge = passing_edges[nth % ARRAY_LENGTH(passing_edges)];
    if (number % 2) {
        out->clock_edge = ABI_EDGE_YEAR;
        ns = nth % 2 ? planner->moments_ns[random_below(&random, CAUSE_MOMENTS)]
                     : random_below(&random, planner->length_ns + 1);
    }
    ns = ns < VARIATION_MAX_CLOCK_OFFSET_NS ? ns : VARIATION_MAX_CLOCK_OFFSET_NS;
    out->clock_offset_ns = -(int64_t)(ns / NS_PER_US * NS_PER_US);
}

void cause_plan(const struct cause_planner *planner, uint64_t number, struct trial *trial) {
    static const uint64_t first_orders[] = {ABI_ORDER_DESCENDING, ABI_ORDER_ASCENDING};
    uint64_t value = planner->search_seed % UINT32_MAX * NUMBERS_PER_SEARCH + number + 1;
    if (trial->cause == CAUSE_SEED)
        trial->seed = planner->own_seed + value;
    else if (trial->cause == CAUSE_DIRENTS)
        trial->variation.dir_order =
            number < ARRAY_LENGTH(first_orders) ? first_orders[number] : value;
    else if (trial->cause == CAUSE_CLOCK)
        plan_clock(planner, number, &trial->variation);
    else if (trial->cause == CAUSE_SPEED)
        trial->variation.speed = value;
    else if (trial->cause == CAUSE_DISK)
        trial->variation.disk = value;
    else
        trial->variation.io = value;
}

bool cause_narrow_clock(struct trial *trial, const struct trial_rules *rules, struct runner *runner,
                        uint64_t *runs, struct error *err) {
    uint64_t found = trial->variation.clock_edge;
    for (uint64_t edge = ABI_EDGE_MIDNIGHT;
         found <= ABI_EDGE_LEAP_DAY && edge < found && edge <= ABI_EDGE_MONTH; edge++) {
        AUTO_TRIAL struct trial simpler = {
            .cause = CAUSE_CLOCK, .variation = trial->variation, .timeout_ns = trial->timeout_ns};
        simpler.variation.clock_edge = edge;
        ++*runs;
        if (!trial_run(&simpler, rules, runner, err))
            return false;
        if (verdict_alike(&simpler.verdict, &trial->verdict)) {
            struct trial rarer = *trial;
            *trial = simpler;
            simpler = rarer;
            break;
        }
    }
    return true;
}

char *cause_flag(const struct trial *trial) {
    for (enum variation_part part = 0; part < VARIATION_PARTS; part++) {
        AUTO_FREE char *value = variation_format(&trial->variation, part);
        if (value)
            return memory_format("--%s %s", variation_name(part), value);
    }
    return memory_format("--seed %" PRIu64, trial->seed);
}

static char *describe_clock(const struct abi_variation *variation) {
    static const char *const edges[ABI_EDGE_COUNT] = {
        [ABI_EDGE_MIDNIGHT] = "midnight",
        [ABI_EDGE_MONTH] = "a month ends and a shorter one begins",
        [ABI_EDGE_YEAR] = "the new year",
        [ABI_EDGE_LEAP_DAY] = "29 February begins",
        [ABI_EDGE_DST_START] = "the clocks go forward in the guest's time zone, or else New York's",
        [ABI_EDGE_DST_END] = "the clocks go back in the guest's time zone, or else New York's",
        [ABI_EDGE_EU_DST_START] = "the clocks go forward in Europe",
        [ABI_EDGE_EU_DST_END] = "the clocks go back in Europe",
    };
    char distance[UNITS_TEXT_SIZE];
    return memory_format(
        "the clock is set to %s %s %s%s",
        units_describe_time((uint64_t)llabs(variation->clock_offset_ns), distance),
        variation->clock_offset_ns < 0 ? "before" : "after", edges[variation->clock_edge],
        variation->clock_edge < ABI_EDGE_DST_START ? " in the guest's time zone" : "");
}

char *cause_describe(const struct trial *trial) {
    static const char *const meanings[CAUSE_COUNT] = {
        [CAUSE_SEED] = "random numbers and hash seeds are different",
        [CAUSE_DIRENTS] = "directories are listed in a shuffled order",
        [CAUSE_SPEED] = "threads are slower, and timers late, as on a busy machine",
        [CAUSE_IO] = "data comes in other pieces, and signals interrupt calls that wait",
        [CAUSE_DISK] = "the disk is full now and then, so a write to a file may be short",
    };
    uint64_t order = trial->variation.dir_order;
    if (trial->cause == CAUSE_CLOCK)
        return describe_clock(&trial->variation);
    if (order == ABI_ORDER_ASCENDING || order == ABI_ORDER_DESCENDING)
        return memory_format("directories are listed by name, from %s",
                             order == ABI_ORDER_ASCENDING ? "A to Z" : "Z to A");
    return memory_copy_string(meanings[trial->cause]);
}
