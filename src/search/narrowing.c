#include "search/narrowing.h"

enum { FEWEST_RUNS = 100, MOST_RUNS = 12000 };

/* What narrowing may spend: about a minute. */
#define ALLOWANCE 60000000000ULL
#define RUN_OVERHEAD 1000000ULL

static size_t inherited(const struct narrowing *narrowing) {
    return narrowing->rules->branch ? narrowing->rules->branch->holds : 0;
}

const struct decision *narrowing_holds(const struct narrowing *narrowing) {
    return narrowing->best->recording.record.applied.items + inherited(narrowing);
}

size_t narrowing_count(const struct narrowing *narrowing) {
    return narrowing->best->recording.record.applied.count - inherited(narrowing);
}

struct holds narrowing_copy(const struct narrowing *narrowing) {
    struct holds copy = {0};
    holds_add_all(&copy, narrowing_holds(narrowing), narrowing_count(narrowing));
    return copy;
}

bool narrowing_may_go_on(const struct narrowing *narrowing) {
    return !narrowing->failed && narrowing->runs < MOST_RUNS &&
           (narrowing->runs < FEWEST_RUNS || narrowing->spent < ALLOWANCE);
}

bool narrowing_attempt(struct narrowing *narrowing, struct holds holds) {
    const struct trial_rules *rules = narrowing->rules;
    AUTO_TRIAL struct trial trial = {.holds = holds, .timeout_ns = narrowing->best->timeout_ns};
    if (!narrowing_may_go_on(narrowing))
        return false;
    narrowing->runs++;
    narrowing->failed = !trial_run(&trial, rules, narrowing->runner, narrowing->err);
    if (narrowing->failed)
        return false;
    narrowing->spent += RUN_OVERHEAD + trial.recording.record.ending.instructions -
                        (rules->branch ? rules->branch->at.instructions : 0);
    if (!verdict_alike(&trial.verdict, &narrowing->best->verdict))
        return false;
    struct trial worse = *narrowing->best;
    *narrowing->best = trial;
    trial = worse;
    return true;
}
