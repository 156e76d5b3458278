#include "search/search.h"

#include "base/units.h"
#include "run/replay.h"
#include "search/analysis/file_suspects.h"
#include "search/analysis/survey.h"
#include "search/minimize/narrow.h"
#include "search/trial/workers.h"
#include "store/names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* A trial is planned from the results of all earlier trials but the latest few, even if those have
 * finished too. That keeps the plan independent of timing, and bounds how many jobs can be busy. */
enum { SHORTEST_LOOKAHEAD = 8, LOOKAHEAD_GROWTH_DIVISOR = 2 };

/* Analysing this many accesses takes about half a minute. */
enum { SURVEYED_ACCESSES = 1 << 29 };

struct search {
    const struct run_context *context;
    const struct search_config *config;
    struct search_result *result;
    struct trial_rules rules;
    const struct prefix_snapshot *branch; /* may be empty */
    struct runner *runner;
    bool is_embedded; /* in a caller that has given those two, and stores what it wants */
    struct rotation rotation;
    uint64_t assigned; /* how many trials have been assigned, to this shard or another */
    struct cause_context cause_context;
    struct strategy *strategy;
    struct workers *workers;
    struct buffer points; /* the addresses to which narrowing may move a hold */
};

static void enter_stage(const struct search *search, enum search_stage stage) {
    if (search->config->listener.stage)
        search->config->listener.stage(search->config->listener.context, stage);
}

static void count_run(struct search *search, enum cause cause, const struct run_record *record,
                      bool is_kept) {
    const struct search_listener *listener = &search->config->listener;
    if (listener->run)
        listener->run(listener->context, search->result->runs, cause, record, is_kept);
    search->result->runs++;
}

static bool reach_branch(struct search *search, struct prefix_snapshot *out, struct error *err) {
    const struct search_config *config = search->config;
    if (!runner_create(&search->runner, search->context, config->spec, err))
        return false;
    if (!prefix_is_needed(config->spec, &config->from))
        return true;
    enter_stage(search, SEARCH_SHARING);
    search->rules.branch = out;
    struct prefix_request request = {config->spec, .end = config->from,
                                     .events = PREFIX_EVENTS_STORED};
    return prefix_take_snapshot(out, search->runner, &request, err);
}

static bool keep_unperturbed(struct search *search, struct error *err) {
    struct recording *recording = &search->result->unperturbed;
    const struct store *store = search->context->store;
    if (search->is_embedded)
        return true;
    if (!recording_keep(recording, store, true, err))
        return false;
    if (search->branch->keyframer)
        keyframer_keep(search->branch->keyframer, &recording->record.id, true);
    return names_set_last(store, &recording->record.id, err);
}

static bool run_unperturbed(struct search *search, struct run_analysis *analysis,
                            struct error *err) {
    struct recording *recording = &search->result->unperturbed;
    bool surveys = search->config->causes.listed[CAUSE_SCHEDULE] && !search->config->defers;
    AUTO_SURVEY struct survey *survey = surveys ? survey_create(SURVEYED_ACCESSES) : NULL;
    struct run_request request = {.spec = search->config->spec,
                                  .from = search->rules.branch,
                                  .profile = true,
                                  .runner_threads = search->rules.runner_threads,
                                  .observers = {survey ? survey_observer(survey) : NULL}};
    enter_stage(search, SEARCH_UNPERTURBED);
    bool ok = recording_make(recording, search->runner, &request, err);
    machine_stop_following(runner_machine(search->runner));
    if (!ok)
        return false;
    if (survey)
        survey_finish(survey, &analysis->sharing);
    struct machine_profile profile = machine_profile(runner_machine(search->runner));
    places_from_profile(&analysis->places, &profile);
    struct verdict *verdict = &search->result->unperturbed_verdict;
    const struct store *store = search->context->store;
    search->rules.judging = (struct verdict_rules){search->config->properties, NULL};
    if (!keep_unperturbed(search, err) ||
        (survey &&
         !file_suspects_add(&analysis->sharing, &profile, store, &recording->record, err)) ||
        !trial_rules_find_serial_prefix(&search->rules, &profile, store, err) ||
        !verdict_reach(verdict, &search->rules.judging, recording, search->runner, err))
        return false;
    search->rules.judging.reference = verdict;
    verdict_counts_add(&search->result->verdicts, &recording->record.id, verdict);
    count_run(search, CAUSE_SCHEDULE, &recording->record, true);
    return true;
}

static bool judge(struct search *search, struct trial *trial, struct error *err) {
    struct search_result *result = search->result;
    const struct run_record *record = &trial->recording.record;
    const struct search_guide *guide = search->config->guide;
    if (guide && !guide->learn(guide->context, trial, err))
        return false;
    bool first_to_differ = !result->found && trial->verdict.differs;
    verdict_counts_add(&result->verdicts, &record->id, &trial->verdict);
    bool is_named = first_to_differ || verdict_counts_names(&result->verdicts, &record->id);
    bool is_kept = !search->is_embedded && (is_named || search->config->keeps_trials);
    /* Only the runs that the report names are worth syncing to disk. */
    if (is_kept && !recording_keep(&trial->recording, search->context->store, is_named, err))
        return false;
    count_run(search, trial->cause, record, is_kept);
    if (trial->cause == CAUSE_SCHEDULE && search->strategy)
        strategy_learn(search->strategy, trial);
    if (first_to_differ) {
        result->found = true;
        result->tried = result->runs;
        result->holds_before_narrowing = record->applied.count;
        result->different = *trial;
        *trial = (struct trial){0};
    }
    return true;
}

static uint64_t lookahead_after(uint64_t judged) {
    uint64_t lookahead = SHORTEST_LOOKAHEAD + judged / LOOKAHEAD_GROWTH_DIVISOR;
    return lookahead < WORKERS_MAX_TRIALS ? lookahead : WORKERS_MAX_TRIALS;
}

/* Returns false if every cause has had all its turns. */
static bool take_own_turn(struct search *search, enum cause *cause, uint64_t *number) {
    while (rotation_next(&search->rotation, cause, number)) {
        if (shard_owns(search->config->shard, search->assigned++))
            return true;
        if (*cause == CAUSE_SCHEDULE)
            strategy_skip(search->strategy);
    }
    return false;
}

static bool give_trial(struct search *search) {
    struct trial trial = {0};
    uint64_t number = 0;
    const struct search_guide *guide = search->config->guide;
    if (guide && guide->plan(guide->context, &trial)) {
        workers_give(search->workers, &trial);
        return true;
    }
    if (!take_own_turn(search, &trial.cause, &number))
        return false;
    if (trial.cause == CAUSE_SCHEDULE)
        strategy_plan(search->strategy, &trial);
    else
        cause_type(trial.cause)
            ->draw(&search->cause_context, trial.cause, number, &trial.perturbation);
    workers_give(search->workers, &trial);
    return true;
}

static bool run_trials(struct search *search, struct error *err) {
    const struct search_config *config = search->config;
    struct search_result *result = search->result;
    uint64_t deadline = 0;
    if (!config->budget_ns || __builtin_add_overflow(units_host_ns(), config->budget_ns, &deadline))
        deadline = UINT64_MAX;
    uint64_t planned = 0;
    for (uint64_t judged = 0; config->all || !result->found; judged++) {
        while (planned < judged + lookahead_after(judged) && give_trial(search))
            planned++;
        if (planned == 0)
            result->end = SEARCH_NO_TRIALS;
        if (planned == judged)
            break;
        AUTO_TRIAL struct trial trial = {0};
        /* However short the budget, a search makes one trial. */
        uint64_t limit = judged ? deadline : UINT64_MAX;
        if (units_host_ns() >= limit || stop_requested(search->context->stop))
            return stop_error(err);
        if (!workers_take(search->workers, limit, &trial, err) || !judge(search, &trial, err))
            return false;
    }
    return true;
}

/* The unperturbed run as if it had begun at the branch. It borrows its parts. */
static struct run_record explored_part(const struct search *search) {
    struct run_record part = *search->rules.unperturbed;
    const struct prefix_snapshot *branch = search->branch;
    part.ending.steps -= branch->at.step;
    if (spec_capabilities(&part.spec).counts_instructions)
        part.ending.instructions -= branch->at.moment;
    part.ending.virtual_ns -= branch->virtual_ns;
    if (branch->holds) {
        part.applied.items += branch->holds;
        part.applied.count -= branch->holds;
    }
    return part;
}

static bool prepare_causes(struct search *search, struct error *err) {
    const struct cause_limits *limits = &search->config->causes;
    search->cause_context = (struct cause_context){.search_seed = search->config->seed,
                                                   .unperturbed = search->rules.unperturbed,
                                                   .branch_step = search->branch->at.step};
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const struct cause_type *type = cause_type(cause);
        if ((limits->listed[cause] || limits->extra[cause]) && type->prepare &&
            !type->prepare(&search->cause_context, search->context->store, err))
            return false;
    }
    return true;
}

static bool explore(struct search *search, struct run_analysis *analysis, struct error *err) {
    const struct search_config *config = search->config;
    const struct search_guide *guide = config->guide;
    struct workers_config workers = {.rules = &search->rules, .context = search->context};
    if (search->is_embedded)
        workers.runner = search->runner;
    else
        workers.count = workers_count(config->jobs);
    enter_stage(search, SEARCH_TRIALS);
    struct run_record explored = explored_part(search);
    if (!prepare_causes(search, err) ||
        ((search->rotation.left[CAUSE_SCHEDULE] || guide) &&
         !trial_rules_take_serial_prefix(&search->rules, search->runner, err)) ||
        (guide && !guide->prepare(guide->context, &search->rules, search->runner, err)))
        return false;
    if (search->rotation.left[CAUSE_SCHEDULE])
        search->strategy = strategy_create(config->strategy, config->seed, config->shard.count > 1,
                                           &explored, analysis);
    bool ok = workers_start(&search->workers, &workers, err) && run_trials(search, err);
    workers_destroy(search->workers);
    if (search->result->found && search->strategy)
        strategy_list_points(search->strategy, &search->result->different.perturbation.holds,
                             &search->points);
    strategy_destroy(search->strategy);
    if (!ok && err->code == ECANCELED && !stop_requested(search->context->stop)) {
        search->result->end = SEARCH_OUT_OF_BUDGET;
        return true;
    }
    return ok;
}

static bool confirm(const struct run_context *context, const struct run_record *record,
                    struct position from, struct error *err) {
    struct replay_options options = {.from = from};
    AUTO_REPLAY_REPORT struct replay_report report;
    char id[DIGEST_HEX_SIZE];
    if (!replay(&report, context, record, &options, err))
        return false;
    if (report.identical)
        return true;
    error_set(err,
              "run %s ended differently, but cannot be trusted: at step %" PRIu64
              " its replay has '%s' for '%s'",
              names_shorten(&record->id, id), report.difference.step, report.difference.replayed,
              report.difference.recorded);
    return error_hint(err, "%s", report.cause ? report.cause : "this is a bug in Rewind");
}

bool search_confirm(const struct run_context *context, const struct search_result *result,
                    struct position from, struct error *err) {
    return confirm(context, &result->different.recording.record, from, err) &&
           confirm(context, &result->unperturbed.record, from, err);
}

static bool confirm_both(struct search *search, struct error *err) {
    if (search->is_embedded)
        return true;
    enter_stage(search, SEARCH_REPLAYING);
    runner_destroy(search->runner);
    search->runner = NULL;
    struct position from = {search->branch->at.step, search->branch->at.after_step};
    return search_confirm(search->context, search->result, from, err);
}

/* Whether the error ends the search without failing it. A run that reaches the handoff timeout must
 * not discard a difference that was found earlier. */
static bool is_stop(struct search_result *result, const struct error *err) {
    if (err->code != ETIME || !result->found)
        return err->code == ECANCELED;
    result->unresponsive = *err;
    return true;
}

static bool narrow(struct search *search, struct error *err) {
    struct search_result *result = search->result;
    enter_stage(search, SEARCH_NARROWING);
    bool ok = narrow_trial(&result->different, &search->rules, search->runner, &search->points,
                           &result->narrowing_runs, err);
    if (!ok && !is_stop(result, err))
        return false;
    return (search->is_embedded ||
            recording_keep(&result->different.recording, search->context->store, true, err)) &&
           (ok || stop_error(err));
}

static bool follow_up(struct search *search, struct run_analysis *analysis, struct error *err) {
    struct search_result *result = search->result;
    const struct verdict *verdict = &result->unperturbed_verdict;
    if (search->branch->ended || verdict->untested || (verdict->decisive && !search->config->all)) {
        result->end = SEARCH_DECIDED;
        return true;
    }
    const struct search_config *config = search->config;
    search->rotation = rotation_start(&config->causes, analysis->places.count > 0);
    if (rotation_is_over(search->rotation) && !config->guide) {
        result->end = config->causes.listed[CAUSE_SCHEDULE] ? SEARCH_NO_THREADS : SEARCH_NO_TRIALS;
        return true;
    }
    if (config->defers) {
        result->end = SEARCH_DEFERRED;
        return true;
    }
    if (explore(search, analysis, err) &&
        (!result->found ||
         ((!search->config->narrow || narrow(search, err)) && confirm_both(search, err))))
        return true;
    result->end = SEARCH_STOPPED;
    return is_stop(result, err);
}

static bool search_from_branch(struct search *search, struct error *err) {
    struct search_result *result = search->result;
    CLEANUP(run_analysis_free) struct run_analysis analysis = {0};
    search->rules.unperturbed = &result->unperturbed.record;
    search->rules.cut_off = search->config->cut_off;
    search->rules.runner_threads = search->config->runner_threads;
    bool ok = run_unperturbed(search, &analysis, err) && follow_up(search, &analysis, err);
    prefix_snapshot_free(&search->rules.serial_prefix);
    buffer_free(&search->points);
    if (!result->found)
        result->tried = result->runs;
    return ok;
}

bool search_run(struct search_result *out, const struct run_context *context,
                const struct search_config *config, struct error *err) {
    *out = (struct search_result){0};
    AUTO_PREFIX_SNAPSHOT struct prefix_snapshot branch = {0};
    struct search search = {context, config, out, .branch = &branch};
    bool ok = reach_branch(&search, &branch, err) && search_from_branch(&search, err);
    runner_destroy(search.runner);
    return ok;
}

bool search_run_from(struct search_result *out, struct runner *runner,
                     const struct prefix_snapshot *snapshot, const struct search_config *config,
                     struct error *err) {
    *out = (struct search_result){0};
    struct search search = {runner_context(runner),
                            config,
                            out,
                            .rules.branch = snapshot,
                            .branch = snapshot,
                            .runner = runner,
                            .is_embedded = true};
    return search_from_branch(&search, err);
}

void search_result_free(struct search_result *result) {
    recording_free(&result->unperturbed);
    trial_free(&result->different);
    verdict_free(&result->unperturbed_verdict);
    verdict_counts_free(&result->verdicts);
    *result = (struct search_result){0};
}
