#include "regression/tracked_windows.h"

#include <string.h>

enum {
    MOST_TRIALS = 48, /* with each number of holds */
    NEXT_HOLDS = 2,   /* in each window, after one trial's */
    ENTRIES = 4,
};

static uint64_t key_of_holds(const struct holds *holds) {
    uint64_t key = 0;
    for (const struct decision *hold = holds->items; hold < holds->items + holds->count; hold++) {
        uint64_t numbers[] = {hold->count, hold->instructions, hold->min_ns};
        key = hash_bytes(hash_bytes(key, hold->thread, strlen(hold->thread)), numbers,
                         sizeof numbers);
    }
    return key;
}

/* The trials that add a hold in one window to those of a run. */
struct round {
    struct tracked_windows *self;
    size_t index;
    const struct history *history;
    const struct holds *earlier;
    size_t left;
};

static void add_trial(struct round *round, struct decision hold, uint64_t min_ns) {
    struct tracked_windows *self = round->self;
    size_t *planned = &self->planned[round->earlier->count];
    struct trial trial = {CAUSE_SCHEDULE, .is_aimed = true, .records = RECORD_FOR_NAMES};
    hold.min_ns = hold.min_ns > min_ns ? hold.min_ns : min_ns;
    hold.max_ns = hold.min_ns + longest_hold_ns(self->rules->unperturbed);
    holds_add_all(&trial.perturbation.holds, round->earlier->items, round->earlier->count);
    holds_add(&trial.perturbation.holds, &hold);
    uint64_t *target = u64_map_at(&self->targets, key_of_holds(&trial.perturbation.holds));
    bool is_first = !self->windows[round->index].was_tested && round->left == NEXT_HOLDS;
    if (*target || !round->left ||
        (round->earlier->count && *planned >= MOST_TRIALS && !is_first)) {
        trial_free(&trial);
        return;
    }
    *target = round->index + 1;
    round->left--;
    ++*planned;
    buffer_append(self->trials, &trial, sizeof trial);
}

/* Narrowing has left the old hold barely long enough for the old code. */
static void add_suspects(struct round *round, const struct u64_map *sites) {
    uint64_t old_ns = round->self->regression->windows[round->index].holds->min_ns;
    CLEANUP(source_suspects_free) struct source_suspects suspects = {0};
    source_suspects_find(&suspects, round->history, sites);
    const struct source_suspect *list = (const struct source_suspect *)suspects.list.data;
    for (size_t i = 0; i < BUFFER_COUNT(&suspects.list, *list); i++) {
        if (!list[i].follows_hold)
            continue;
        add_trial(round, list[i].hold, old_ns + old_ns / 4);
        add_trial(round, list[i].hold,
                  list[i].longer_ns > 2 * old_ns ? list[i].longer_ns : 2 * old_ns);
    }
}

/* A fix may leave no point in the function, which is then held as near to its start as can be. */
static void add_entries(struct round *round, const struct u64_map *sites) {
    const struct history *history = round->history;
    size_t count = 0;
    const struct history_visit *visits = history_visits(history, &count);
    round->left = round->left < ENTRIES ? round->left : ENTRIES;
    for (const struct history_visit *visit = visits; visit < visits + count && round->left; visit++)
        if (visit->point && u64_map_get(sites, visit->site) &&
            history_slices(history, NULL)[visit->slice].threads > 1)
            add_trial(round,
                      history_hold_at(history, &history_points(history, NULL)[visit->point - 1]),
                      0);
}

/* The actors that have come to some code: one of them from 1, and whether there are others. */
struct visitors {
    uint32_t first;
    bool are_several;
};

static void add_visitors(struct visitors *out, const struct history *history,
                         const struct u64_map *sites) {
    size_t count = 0;
    const struct history_visit *visits = history_visits(history, &count);
    for (size_t i = 0; i < count; i++) {
        if (!u64_map_get(sites, visits[i].site))
            continue;
        out->first = out->first ?: visits[i].actor + 1;
        out->are_several |= out->first != visits[i].actor + 1;
    }
}

static void plan_window(struct round round, const struct u64_map *sites) {
    const struct tracked_windows *self = round.self;
    size_t holds = regression_hold_count(self->regression);
    size_t depth = round.earlier->count;
    size_t most = depth ? NEXT_HOLDS : 1 + MOST_TRIALS / holds;
    if (depth >= holds || depth >= TRACKED_MOST_HOLDS)
        return;
    round.left = most;
    add_suspects(&round, sites);
    if (round.left == most && !self->windows[round.index].was_tested)
        add_entries(&round, sites);
}

static void take_history(struct tracked_windows *self, const struct history *history,
                         const struct holds *holds) {
    const struct regression *regression = self->regression;
    struct visitors visitors[REGRESSION_MAX_WINDOWS] = {0};
    struct visitors held = {0};
    bool has_native_holds = false;
    for (size_t i = 0; i < regression->window_count; i++) {
        const struct window *window = &regression->windows[i];
        struct tracked_code *code = &self->windows[i].code;
        AUTO_U64_MAP struct u64_map sites = {0};
        has_native_holds |= !window->language && window->hold_count;
        if (!window->language)
            continue;
        tracked_code_find(code, &self->sightings[i].code, window, history, self->symbols);
        tracked_code_list_sites(&sites, code, window, history);
        add_visitors(window->is_other_side ? &visitors[i] : &held, history, &sites);
        if (!window->is_other_side && sites.count)
            plan_window((struct round){self, i, history, .earlier = holds}, &sites);
    }
    for (size_t i = 0; i < regression->window_count; i++)
        self->windows[i].was_tested |=
            visitors[i].first &&
            (has_native_holds || (held.first && (visitors[i].are_several || held.are_several ||
                                                 visitors[i].first != held.first)));
}

bool tracked_windows_prepare(struct tracked_windows *self, const struct trial_rules *rules,
                             struct runner *runner, struct error *err) {
    const struct regression *regression = self->regression;
    for (size_t i = 0; i < regression->window_count; i++) {
        if (!regression->windows[i].language)
            continue;
        self->sightings[i].program = memory_copy_string(regression->windows[i].program);
        self->symbols = self->symbols ?: symbols_create(runner_context(runner), rules->unperturbed);
    }
    AUTO_TRIAL struct trial survey = {
        .is_survey = true, .is_aimed = true, .records = RECORD_FOR_NAMES};
    self->rules = rules;
    if (!self->symbols)
        return true;
    if (!trial_run(&survey, rules, runner, err))
        return false;
    take_history(self, &survey.analysis.history, &(struct holds){0});
    return true;
}

void tracked_windows_learn(struct tracked_windows *self, const struct trial *trial) {
    const struct holds *holds = &trial->perturbation.holds;
    if (!trial->is_guided || !trial->is_aimed)
        return;
    size_t inherited = self->rules->branch ? self->rules->branch->holds : 0;
    if (trial->recording.record.applied.count == inherited + holds->count)
        self->windows[u64_map_get(&self->targets, key_of_holds(holds)) - 1].was_tested = true;
    take_history(self, &trial->analysis.history, holds);
}

void tracked_windows_free(struct tracked_windows *self) {
    for (size_t i = 0; i < ARRAY_LENGTH(self->windows); i++)
        tracked_code_free(&self->windows[i].code);
    symbols_destroy_at(&self->symbols);
    u64_map_free(&self->targets);
}
