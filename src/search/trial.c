#include "search/trial.h"

#include "base/units.h"

#include <string.h>

/* A trial has hung if it takes this many times the instructions of the unperturbed run and more
 * besides. The margin lets a short test spin for seconds, and waiting for a clock costs nothing. */
enum { HANG_FACTOR = 10 };
#define HANG_MARGIN 3000000000ULL

static uint64_t saturating_add(uint64_t a, uint64_t b) {
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

/* Others may spin for the whole of each hold, and that is not their fault. */
static uint64_t instruction_limit(const struct trial *trial, const struct run_record *unperturbed) {
    struct time_model model = unperturbed->spec.time_model;
    uint64_t limit = unperturbed->ending.instructions * HANG_FACTOR + HANG_MARGIN;
    for (size_t i = 0; i < trial->holds.count; i++) {
        uint64_t ns = trial->holds.items[i].max_ns;
        limit = saturating_add(
            limit, model.kind == TIME_MODEL_STEPS ? ns : time_model_instructions(model, ns));
    }
    return limit;
}

static bool note_instructions(void *instructions, uint64_t index UNUSED,
                              const struct event *event) {
    *(uint64_t *)instructions = event->instructions;
    return true;
}

bool trial_rules_find_solo(struct trial_rules *rules, const struct machine_profile *profile,
                           const struct store *store, struct error *err) {
    /* A stretch's step can be as late as the return from the call that ends it, and under `steps` a
     * hold after a call is settled on entry to it. So the solo ends a little early. */
    enum { MARGIN = 2 };
    size_t alone = 0;
    while (alone < profile->stretch_count && profile->stretches[alone].others_alive == 0)
        alone++;
    if (alone < MARGIN || alone == profile->stretch_count)
        return true;
    const struct machine_stretch *last = &profile->stretches[alone - MARGIN];
    rules->solo_calls = last->count + MARGIN;
    AUTO_TRACE struct trace *trace = NULL;
    return record_open_trace(&trace, store, rules->unperturbed, err) &&
           trace_visit(trace, (struct trace_query){0, last->step, TRACE_ALL_KINDS},
                       note_instructions, &rules->solo_instructions, err);
}

static uint64_t shared_instructions(const struct trial *trial, const struct trial_rules *rules) {
    for (size_t i = 0; i < trial->holds.count; i++)
        if (trial->holds.items[i].count < rules->solo_calls &&
            strcmp(trial->holds.items[i].thread, "1") == 0)
            return 0;
    /* The user's own holds may have changed the length of the solo. */
    return rules->unperturbed->applied.count ? 0 : rules->solo_instructions;
}

bool trial_run(struct trial *trial, const struct trial_rules *rules, struct runner *runner,
               bool profile, struct error *err) {
    struct run_spec spec = rules->unperturbed->spec; /* which goes on owning its parts */
    spec.schedule = 0;
    spec.holds = trial->holds;
    spec.timeout_ns = trial->timeout_ns ? trial->timeout_ns : spec.timeout_ns;
    struct run_request request = {.spec = &spec,
                                  .shared_instructions = shared_instructions(trial, rules),
                                  .profile = profile};
    if (rules->cut_off && !trial->timeout_ns)
        request.instruction_limit = instruction_limit(trial, rules->unperturbed);
    if (!recording_make(&trial->recording, runner, &request, err))
        return false;

    /* A limit in instructions is not an input. So that the hang replays, it is run again with a
     * timeout that strikes where the limit did. */
    if (trial->recording.cut_off) {
        trial->timeout_ns = (trial->recording.record.ending.virtual_ns / NS_PER_MS + 1) * NS_PER_MS;
        recording_free(&trial->recording);
        spec.timeout_ns = trial->timeout_ns;
        request.instruction_limit = 0;
        if (!recording_make(&trial->recording, runner, &request, err))
            return false;
    } else if (profile) {
        struct machine_profile seen = machine_profile(runner_machine(runner));
        places_from_profile(&trial->places, &seen);
    }
    return verdict_reach(&trial->verdict, &rules->judging, &trial->recording, runner, err);
}

void trial_free(struct trial *trial) {
    holds_free(&trial->holds);
    recording_free(&trial->recording);
    verdict_free(&trial->verdict);
    places_free(&trial->places);
    *trial = (struct trial){0};
}
