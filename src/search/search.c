#include "search/search.h"

#include "base/units.h"
#include "run/replay.h"
#include "search/narrow.h"
#include "search/strategy.h"
#include "search/workers.h"
#include "store/names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* A trial is planned from the results of all but the latest few, however many of those have come
 * in by then. More jobs than this lead would have nothing to do. */
enum { SHORTEST_LEAD = 8, LEAD_GROWTH_DIVISOR = 2 };

struct search {
    const struct run_context *context;
    const struct search_config *config;
    struct search_result *result;
    struct trial_rules rules;
    struct runner *runner;
    struct strategy *strategy;
    struct workers *workers;
};

static void enter_stage(const struct search *search, enum search_stage stage) {
    search->config->listener.stage(search->config->listener.context, stage);
}

static void count_run(struct search *search, const struct recording *recording,
                      const struct verdict *verdict) {
    census_add(&search->result->census, &recording->record.id, verdict);
    const struct search_listener *listener = &search->config->listener;
    listener->run(listener->context, search->result->runs++, &recording->record);
}

static bool run_unperturbed(struct search *search, struct places *places, struct error *err) {
    struct recording *recording = &search->result->unperturbed;
    struct run_request request = {.spec = search->config->spec, .profile = true};
    enter_stage(search, SEARCH_UNPERTURBED);
    if (!runner_create(&search->runner, search->context, request.spec, err) ||
        !recording_make(recording, search->runner, &request, err))
        return false;
    struct machine_profile profile = machine_profile(runner_machine(search->runner));
    places_from_profile(places, &profile);
    struct verdict *verdict = &search->result->unperturbed_verdict;
    const struct store *store = search->context->store;
    search->rules.judging = (struct verdict_rules){search->config->properties, NULL};
    if (!recording_keep(recording, store, true, err) ||
        !names_set_last(store, &recording->record.id, err) ||
        !trial_rules_find_solo(&search->rules, &profile, store, err) ||
        !verdict_reach(verdict, &search->rules.judging, recording, search->runner, err))
        return false;
    search->rules.judging.reference = verdict;
    count_run(search, recording, verdict);
    return true;
}

static bool judge(struct search *search, struct trial *trial, struct error *err) {
    struct search_result *result = search->result;
    const struct run_record *record = &trial->recording.record;
    bool first_to_differ = !result->found && trial->verdict.differs;
    /* Only the runs that a report rests on are worth waiting for the disk. */
    if (!recording_keep(&trial->recording, search->context->store, first_to_differ, err))
        return false;
    count_run(search, &trial->recording, &trial->verdict);
    strategy_learn(search->strategy, &record->applied, &trial->places);
    if (first_to_differ) {
        result->found = true;
        result->tried = result->runs;
        result->holds_before_narrowing = record->applied.count;
        result->different = *trial;
        *trial = (struct trial){0};
    }
    return true;
}

static uint64_t lead_after(uint64_t judged) {
    uint64_t lead = SHORTEST_LEAD + judged / LEAD_GROWTH_DIVISOR;
    return lead < WORKERS_MAX_TRIALS ? lead : WORKERS_MAX_TRIALS;
}

static bool run_trials(struct search *search, struct error *err) {
    const struct search_config *config = search->config;
    struct search_result *result = search->result;
    uint64_t deadline = 0;
    if (!config->budget_ns || __builtin_add_overflow(units_host_ns(), config->budget_ns, &deadline))
        deadline = UINT64_MAX;
    uint64_t planned = 0;
    for (uint64_t judged = 0; judged < config->schedules && (config->all || !result->found);
         judged++) {
        for (; planned < config->schedules && planned < judged + lead_after(judged); planned++) {
            struct holds holds = {0};
            strategy_plan(search->strategy, &holds);
            workers_give(search->workers, &holds);
        }
        AUTO_TRIAL struct trial trial = {0};
        if (units_host_ns() >= deadline || stop_requested(search->context->stop))
            return stop_error(err);
        if (!workers_take(search->workers, deadline, &trial, err) || !judge(search, &trial, err))
            return false;
    }
    return true;
}

static bool explore(struct search *search, struct places *places, struct error *err) {
    const struct search_config *config = search->config;
    uint64_t jobs = config->jobs < config->schedules ? config->jobs : config->schedules;
    struct workers_config workers = {&search->rules, search->context,
                                     jobs < WORKERS_MAX_THREADS ? jobs : WORKERS_MAX_THREADS};
    enter_stage(search, SEARCH_TRIALS);
    search->strategy = strategy_create(config->seed, search->rules.unperturbed, places);
    bool ok = workers_start(&search->workers, &workers, err) && run_trials(search, err);
    workers_destroy(search->workers);
    strategy_destroy(search->strategy);
    if (!ok && err->code == ECANCELED && !stop_requested(search->context->stop)) {
        search->result->end = SEARCH_OUT_OF_BUDGET;
        return true;
    }
    return ok;
}

static bool confirm(const struct run_context *context, const struct run_record *record,
                    struct error *err) {
    AUTO_REPLAY_REPORT struct replay_report report;
    char id[DIGEST_HEX_SIZE];
    if (!replay(&report, context, record, &(struct replay_options){0}, err))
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

/* On a new machine, as `rewind replay` will do it. */
static bool confirm_both(struct search *search, struct error *err) {
    const struct run_record *different = &search->result->different.recording.record;
    enter_stage(search, SEARCH_REPLAYING);
    runner_destroy(search->runner);
    search->runner = NULL;
    return confirm(search->context, different, err) &&
           confirm(search->context, search->rules.unperturbed, err);
}

static bool narrow(struct search *search, struct error *err) {
    struct search_result *result = search->result;
    enter_stage(search, SEARCH_NARROWING);
    bool ok = narrow_trial(&result->different, &search->rules, search->runner,
                           &result->narrowing_runs, err);
    if (!ok && err->code != ECANCELED)
        return false;
    return recording_keep(&result->different.recording, search->context->store, true, err) &&
           (ok || stop_error(err));
}

static bool follow_up(struct search *search, struct places *places, struct error *err) {
    struct search_result *result = search->result;
    if (result->unperturbed_verdict.decisive && !search->config->all) {
        result->end = SEARCH_DECIDED;
        return true;
    }
    if (places->count == 0) {
        result->end = SEARCH_NO_THREADS;
        return true;
    }
    if (explore(search, places, err) &&
        (!result->found ||
         ((!search->config->narrow || narrow(search, err)) && confirm_both(search, err))))
        return true;
    result->end = SEARCH_STOPPED;
    return err->code == ECANCELED;
}

bool search_run(struct search_result *out, const struct run_context *context,
                const struct search_config *config, struct error *err) {
    *out = (struct search_result){0};
    struct search search = {context, config, out,
                            .rules = {&out->unperturbed.record, config->cut_off}};
    CLEANUP(places_free) struct places places = {0};
    bool ok = run_unperturbed(&search, &places, err) && follow_up(&search, &places, err);
    runner_destroy(search.runner);
    if (!out->found)
        out->tried = out->runs;
    return ok;
}

void search_result_free(struct search_result *result) {
    recording_free(&result->unperturbed);
    trial_free(&result->different);
    verdict_free(&result->unperturbed_verdict);
    census_free(&result->census);
    *result = (struct search_result){0};
}
