#include "search/strategy.h"

#include "search/directed.h"
#include "search/pace.h"
#include "search/undirected.h"

#include <stdlib.h>
#include <string.h>

static const char *const names[] = {
    [STRATEGY_MIX] = "mix",     [STRATEGY_SUSPECTS] = "suspects", [STRATEGY_MEMORY] = "memory",
    [STRATEGY_CALLS] = "calls", [STRATEGY_BLIND] = "blind",       [STRATEGY_COIN] = "coin",
};

/* They take turns in this order. One that has nothing to work with passes to the next in the enum.
 */
static const enum strategy_kind thread_turns[] = {
    STRATEGY_SUSPECTS, STRATEGY_MEMORY, STRATEGY_MEMORY, STRATEGY_BLIND, STRATEGY_SUSPECTS,
    STRATEGY_MEMORY,   STRATEGY_CALLS,  STRATEGY_MEMORY, STRATEGY_CALLS, STRATEGY_BLIND,
};
static const enum strategy_kind process_turns[] = {STRATEGY_BLIND, STRATEGY_CALLS, STRATEGY_BLIND};

/* A survey of a trial finds the code that only other orders reach. It is the rarer, the more it
 * costs. */
enum {
    SMALL_SURVEY = 1 << 18,
    LARGE_SURVEY = 1 << 25,
    SMALL_SURVEY_PERIOD = 7,
    LARGE_SURVEY_PERIOD = 31
};

struct strategy {
    enum strategy_kind kind;
    struct directed *directed;
    struct undirected *undirected;
    struct string_list paths;
    struct holds given; /* the unperturbed run's own */
    bool shares_memory;
    uint64_t accesses; /* that its survey took */
    uint64_t planned;
};

bool strategy_parse(enum strategy_kind *out, const char *name, struct error *err) {
    for (*out = 0; *out < ARRAY_LENGTH(names); ++*out)
        if (strcmp(name, names[*out]) == 0)
            return true;
    error_set(err, "there is no strategy '%s'", name);
    return error_hint(err, "use mix, suspects, memory, calls, blind or coin");
}

struct strategy *strategy_create(enum strategy_kind kind, uint64_t seed,
                                 const struct run_record *unperturbed, struct clues *clues) {
    struct strategy *strategy = memory_new(1, sizeof *strategy);
    const struct places *places = &clues->places;
    strategy->kind = kind;
    for (size_t i = 0; i < places->paths.count; i++)
        string_list_add(&strategy->paths, places->paths.items[i]);
    holds_add_all(&strategy->given, unperturbed->applied.items, unperturbed->applied.count);
    strategy->shares_memory = clues->sharing.variables.size > 0;
    strategy->accesses = clues->sharing.accesses;
    struct directed_config config = {seed, pace_longest_hold(unperturbed),
                                     pace_longest_sleep(unperturbed, places->has_sleeps),
                                     &strategy->paths};
    strategy->directed = directed_create(&config, &clues->sharing);
    strategy->undirected = undirected_create(seed, unperturbed, &clues->places);
    return strategy;
}

void strategy_destroy(struct strategy *strategy) {
    if (!strategy)
        return;
    directed_destroy(strategy->directed);
    undirected_destroy(strategy->undirected);
    string_list_free(&strategy->paths);
    holds_free(&strategy->given);
    free(strategy);
}

static bool plan_directed(struct strategy *strategy, enum strategy_kind approach,
                          struct trial *out) {
    if (approach == STRATEGY_COIN) {
        directed_plan_coin(strategy->directed, &out->course);
        return true;
    }
    return (approach <= STRATEGY_SUSPECTS &&
            directed_plan_suspect(strategy->directed, &out->holds, &out->course)) ||
           (approach <= STRATEGY_MEMORY &&
            directed_plan_memory(strategy->directed, &out->course)) ||
           (approach <= STRATEGY_CALLS && directed_plan_calls(strategy->directed, &out->course));
}

void strategy_plan(struct strategy *strategy, struct trial *out) {
    uint64_t number = strategy->planned++;
    enum strategy_kind approach = strategy->shares_memory
                                      ? thread_turns[number % ARRAY_LENGTH(thread_turns)]
                                      : process_turns[number % ARRAY_LENGTH(process_turns)];
    if (strategy->kind != STRATEGY_MIX)
        approach = strategy->kind;
    if (plan_directed(strategy, approach, out)) {
        holds_add_all(&out->holds, strategy->given.items, strategy->given.count);
    } else {
        undirected_plan(strategy->undirected, &out->holds);
        out->wants_places = true;
    }
    uint64_t period = strategy->accesses < SMALL_SURVEY ? SMALL_SURVEY_PERIOD : LARGE_SURVEY_PERIOD;
    if (strategy->accesses < LARGE_SURVEY && number % period == 1)
        out->survey_accesses = 2 * strategy->accesses + SMALL_SURVEY;
}

void strategy_learn(struct strategy *strategy, struct trial *trial) {
    directed_learn(strategy->directed, &trial->clues.sharing);
    if (trial->wants_places)
        undirected_learn(strategy->undirected, &trial->recording.record.applied,
                         &trial->clues.places);
}
