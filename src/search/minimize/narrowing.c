#include "search/minimize/narrowing.h"

enum { FEWEST_RUNS = 100, MOST_RUNS = 12000, HASTY_FACTOR = 3 };

/* What narrowing may spend: about a minute. */
#define ALLOWANCE 60000000000ULL
#define RUN_OVERHEAD 1000000ULL
#define HASTY_MARGIN_NS (20 * NS_PER_MS)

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

void narrowing_renew(struct narrowing *narrowing) {
    narrowing->runs = 0;
}

static uint64_t timeout_for(const struct narrowing *narrowing, const struct holds *holds) {
    uint64_t enough =
        HASTY_FACTOR * narrowing->rules->unperturbed->ending.virtual_ns + HASTY_MARGIN_NS;
    for (size_t i = 0; i < holds->count; i++)
        enough += holds->items[i].max_ns;
    uint64_t given = narrowing->best->timeout_ns;
    return narrowing->hang && enough < given ? enough : given;
}

/* In instructions, or in what stands for them where there is no count. */
static uint64_t work_of(const struct run_record *run, const struct branch *branch) {
    struct machine_position start = branch ? branch->at : (struct machine_position){0};
    return spec_is_for_kvm(&run->spec) ? (run->ending.steps - start.step) * TIME_MODEL_STEP_NS
                                       : run->ending.instructions - start.instructions;
}

bool narrowing_attempt(struct narrowing *narrowing, struct holds holds) {
    const struct trial_rules *rules = narrowing->rules;
    AUTO_TRIAL struct trial trial = {.holds = holds, .timeout_ns = timeout_for(narrowing, &holds)};
    if (!narrowing_may_go_on(narrowing))
        return false;
    narrowing->runs++;
    narrowing->all_runs++;
    narrowing->failed = !trial_run(&trial, rules, narrowing->runner, narrowing->err);
    if (narrowing->failed)
        return false;
    narrowing->spent += RUN_OVERHEAD + work_of(&trial.recording.record, rules->branch);
    if (!verdict_alike(&trial.verdict,
                       narrowing->hang ? narrowing->hang : &narrowing->best->verdict))
        return false;
    struct trial worse = *narrowing->best;
    *narrowing->best = trial;
    trial = worse;
    return true;
}
