#include "search/trial.h"

#include "base/units.h"
#include "machine/plan.h"
#include "search/analysis/survey.h"

#include <string.h>

/* A trial has hung if it takes this many times the instructions of the unperturbed run and more
 * besides. The margin lets a short test spin for seconds, and waiting for a clock costs nothing. */
enum { HANG_FACTOR = 10, SLOW_HANG_FACTOR = 100 /* others may spin for a slow thread */ };
#define HANG_MARGIN 3000000000ULL

static uint64_t saturating_add(uint64_t a, uint64_t b) {
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static uint64_t instructions_in(struct time_model model, uint64_t ns) {
    return model.kind == TIME_MODEL_STEPS ? ns : time_model_instructions(model, ns);
}

/* The same as below, for a run that has steps and no count. */
static uint64_t step_limit(const struct trial *trial, const struct trial_rules *rules,
                           uint64_t factor) {
    uint64_t shared = rules->branch ? rules->branch->at.step : 0;
    uint64_t limit = shared + (rules->unperturbed->ending.steps - shared) * factor +
                     HANG_MARGIN / TIME_MODEL_STEP_NS;
    for (size_t i = 0; i < trial->holds.count; i++)
        limit = saturating_add(limit, trial->holds.items[i].max_ns / TIME_MODEL_STEP_NS);
    return limit < MACHINE_MAX_HARDWARE_STEPS ? limit : MACHINE_MAX_HARDWARE_STEPS;
}

/* Others may spin for the whole of each hold, and that is not their fault. */
static uint64_t instruction_limit(const struct trial *trial, const struct trial_rules *rules) {
    struct time_model model = rules->unperturbed->spec.time_model;
    uint64_t factor = trial->cause == CAUSE_SPEED ? SLOW_HANG_FACTOR : HANG_FACTOR;
    if (spec_is_for_kvm(&rules->unperturbed->spec))
        return step_limit(trial, rules, factor) * MACHINE_STEP_MOMENTS;
    uint64_t shared = rules->branch ? rules->branch->at.instructions : 0;
    uint64_t own = rules->unperturbed->ending.instructions - shared;
    uint64_t limit = shared + own * factor + HANG_MARGIN;
    for (size_t i = 0; i < trial->holds.count; i++)
        limit = saturating_add(limit, instructions_in(model, trial->holds.items[i].max_ns));
    return saturating_add(limit, instructions_in(model, course_longest_spin_ns(&trial->course)));
}

static bool note_solo(void *context, uint64_t index UNUSED, const struct event *event) {
    struct trial_rules *rules = context;
    rules->solo_instructions =
        machine_moment(rules->unperturbed->spec.cpu_model, event->step, event->instructions);
    return true;
}

bool trial_rules_find_solo(struct trial_rules *rules, const struct machine_profile *profile,
                           const struct store *store, struct error *err) {
    /* A stretch's step can be as late as the return from the call that ends it, and under `steps` a
     * hold after a call is settled on entry to it. So the solo ends a little early. */
    enum { MARGIN = 2 };
    size_t alone = 0;
    while (alone < profile->segment_count && profile->segments[alone].others_alive == 0)
        alone++;
    if (rules->branch || alone < MARGIN || alone == profile->segment_count)
        return true;
    const struct machine_segment *last = &profile->segments[alone - MARGIN];
    rules->solo_calls = last->count + MARGIN;
    AUTO_TRACE struct trace *trace = NULL;
    return record_open_trace(&trace, store, rules->unperturbed, err) &&
           trace_visit(trace, (struct trace_query){0, last->step, TRACE_ALL_KINDS}, note_solo,
                       rules, err);
}

static uint64_t shared_instructions(const struct trial *trial, const struct trial_rules *rules) {
    for (size_t i = 0; i < trial->holds.count; i++)
        if (trial->holds.items[i].place == DECISION_AFTER_SYSTEM_CALL &&
            trial->holds.items[i].count < rules->solo_calls &&
            strcmp(trial->holds.items[i].thread, "1") == 0)
            return 0;
    /* The user's own holds may have changed the length of the solo. */
    return trial->cause != CAUSE_SCHEDULE || rules->unperturbed->applied.count
               ? 0
               : rules->solo_instructions;
}

static void change_from_start(struct run_spec *spec, const struct trial *trial) {
    if (trial->cause == CAUSE_SCHEDULE) {
        spec->schedule = 0;
        holds_free(&spec->holds);
        holds_add_all(&spec->holds, trial->holds.items, trial->holds.count);
    }
    spec->seed = trial->cause == CAUSE_SEED ? trial->seed : spec->seed;
    variation_merge(&spec->variation, &trial->variation);
    spec->timeout_ns = trial->timeout_ns ? trial->timeout_ns : spec->timeout_ns;
}

static void change_from_branch(struct run_spec *spec, const struct trial *trial,
                               const struct branch *branch) {
    struct fork_point point = {
        .step = branch->at.step,
        .after_step = branch->at.after_step,
        .instructions = branch->at.instructions,
        .has_seed = trial->cause == CAUSE_SEED,
        .has_schedule = trial->cause == CAUSE_SCHEDULE,
        .seed = trial->seed,
        .holds = trial->holds,
        .variation = trial->variation,
        .timeout_ns = trial->timeout_ns,
    };
    forks_add(&spec->forks, &point);
}

static void take_hook_holds(struct trial *trial) {
    const struct run_spec *spec = &trial->recording.record.spec;
    const struct fork_point *point = forks_last_schedule(&spec->forks);
    const struct holds *holds = point ? &point->holds : &spec->holds;
    holds_free(&trial->holds);
    holds_add_all(&trial->holds, holds->items, holds->count);
    course_free(&trial->course);
}

static bool record_trial(struct trial *trial, const struct trial_rules *rules,
                         struct runner *runner, struct error *err) {
    AUTO_SPEC struct run_spec spec;
    spec_copy(&spec, &rules->unperturbed->spec);
    if (rules->branch)
        change_from_branch(&spec, trial, rules->branch);
    else
        change_from_start(&spec, trial);
    AUTO_STEERING struct steering *steering =
        trial->course.points.size ? steering_create(&trial->course) : NULL;
    AUTO_SURVEY struct survey *survey =
        trial->survey_accesses ? survey_create(trial->survey_accesses) : NULL;
    struct run_request request = {.spec = &spec,
                                  .branch = rules->branch,
                                  .shared_instructions = shared_instructions(trial, rules),
                                  .profile = trial->wants_places,
                                  .observer = survey ? survey_observer(survey) : NULL,
                                  .hook = steering ? steering_hook(steering) : trial->passenger};
    if (rules->cut_off && !trial->timeout_ns)
        request.instruction_limit = instruction_limit(trial, rules);
    bool ok = recording_make(&trial->recording, runner, &request, err);
    machine_stop_following(runner_machine(runner));
    if (!ok || (trial->cause == CAUSE_IO && !plan_check_io(runner_machine(runner), err)))
        return false;
    if (steering)
        take_hook_holds(trial);
    if (survey)
        survey_finish(survey, &trial->clues.sharing);
    if (trial->wants_places && !trial->recording.cut_off) {
        struct machine_profile seen = machine_profile(runner_machine(runner));
        places_from_profile(&trial->clues.places, &seen);
    }
    return true;
}

bool trial_run(struct trial *trial, const struct trial_rules *rules, struct runner *runner,
               struct error *err) {
    if (!record_trial(trial, rules, runner, err))
        return false;

    /* A limit in instructions is not an input. So that the hang replays, it is run again with a
     * timeout that strikes where the limit did. */
    if (trial->recording.cut_off) {
        trial->timeout_ns = (trial->recording.record.ending.virtual_ns / NS_PER_MS + 1) * NS_PER_MS;
        recording_free(&trial->recording);
        trial->wants_places = false;
        trial->survey_accesses = 0;
        if (!record_trial(trial, rules, runner, err))
            return false;
    }
    return verdict_reach(&trial->verdict, &rules->judging, &trial->recording, runner, err);
}

void clues_free(struct clues *clues) {
    places_free(&clues->places);
    sharing_free(&clues->sharing);
}

void trial_free(struct trial *trial) {
    holds_free(&trial->holds);
    recording_free(&trial->recording);
    verdict_free(&trial->verdict);
    course_free(&trial->course);
    clues_free(&trial->clues);
    *trial = (struct trial){0};
}
