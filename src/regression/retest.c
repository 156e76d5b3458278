#include "regression/retest.h"

#include "judge/properties.h"
#include "regression/forcing.h"
#include "trace/test_mark.h"
#include "trace/threads.h"

#include <stdlib.h>
#include <string.h>

static bool note_test(void *context, uint64_t index UNUSED, const struct event *event) {
    struct retest *retest = context;
    struct test_mark mark;
    if (!test_mark_of_event(&mark, event) || mark.kind != TEST_MARK_END ||
        test_mark_has(&mark, "skip"))
        return true;
    AUTO_FREE char *bytes = event_part_copy(mark.name);
    AUTO_FREE char *name = regression_string(bytes);
    retest->test_ran = name && strcmp(name, retest->regression.test) == 0;
    return !retest->test_ran;
}

static bool prepare(void *context, const struct trial_rules *rules, struct runner *runner,
                    struct error *err) {
    struct retest *retest = context;
    const struct regression *regression = &retest->regression;
    AUTO_TRACE struct trace *trace = NULL;
    retest->store = runner_context(runner)->store;
    if (regression->test && !(record_open_trace(&trace, retest->store, rules->unperturbed, err) &&
                              trace_visit(trace, trace_query_kinds(event_kind_bit(EVENT_MARK)),
                                          note_test, retest, err)))
        return false;
    retest->tracked =
        (struct tracked_windows){regression, retest->sightings, .trials = &retest->trials};
    if (regression->window_count &&
        !(sightings_make(retest->sightings, regression, rules, runner, err) &&
          tracked_windows_prepare(&retest->tracked, rules, runner, err)))
        return false;
    retest->has_looked = true;
    forcing_plan(&retest->trials, regression, retest->sightings, rules->unperturbed);
    return true;
}

static bool plan(void *context, struct trial *out) {
    struct retest *retest = context;
    if (retest->given == BUFFER_COUNT(&retest->trials, *out))
        return false;
    *out = ((struct trial *)retest->trials.data)[retest->given++];
    return true;
}

static bool is_in_window(const struct window *window, const struct window_code *code,
                         uint64_t address) {
    if (!window->function)
        return !window->build_id || (code->match && address == code->instruction);
    const struct code_site *sites = (const struct code_site *)code->sites.data;
    for (size_t i = 0; i < BUFFER_COUNT(&code->sites, *sites); i++)
        if (sites[i].address == address)
            return code->match != MATCH_LINE || window->is_other_side || !sites[i].distance;
    return false;
}

struct hold_reader {
    struct retest *retest;
    struct thread_table table;
};

static bool note_hold(void *context, uint64_t index UNUSED, const struct event *event) {
    struct hold_reader *reader = context;
    struct retest *retest = reader->retest;
    thread_table_add(&reader->table, event);
    const struct thread *thread = thread_table_find(&reader->table, event->tid);
    if (event->kind != EVENT_HOLD || !thread)
        return true;
    AUTO_FREE char *program = regression_string(thread->name);
    for (size_t i = 0; program && i < retest->regression.window_count; i++) {
        const struct sighting *sighting = &retest->sightings[i];
        struct window_evidence *evidence = &retest->evidence[i];
        if (!sighting->program || strcmp(sighting->program, program) != 0 ||
            !is_in_window(&retest->regression.windows[i], &sighting->code, event->values[1]))
            continue;
        evidence->thread = evidence->was_held ? evidence->thread : thread->key;
        evidence->by_several |= evidence->thread != thread->key;
        evidence->was_held = true;
    }
    return true;
}

static bool learn(void *context, const struct trial *trial, struct error *err) {
    struct retest *retest = context;
    bool wants_more = false;
    retest->judged += trial->is_guided;
    tracked_windows_learn(&retest->tracked, trial);
    for (size_t i = 0; i < retest->regression.window_count; i++)
        wants_more |= !retest->regression.windows[i].language &&
                      retest_window_state(retest, i) == WINDOW_NOT_REACHED;
    if (!wants_more || !trial->recording.record.applied.count)
        return true;
    AUTO_TRACE struct trace *trace = NULL;
    struct hold_reader reader = {.retest = retest};
    bool ok = record_open_trace(&trace, retest->store, &trial->recording.record, err) &&
              trace_visit(trace, trace_query_kinds(THREAD_TABLE_KINDS | event_kind_bit(EVENT_HOLD)),
                          note_hold, &reader, err);
    thread_table_free(&reader.table);
    return ok;
}

static bool check_property(const char *name, const struct properties *properties,
                           struct error *err) {
    for (enum property_kind kind = 0; name && kind < PROPERTY_KIND_COUNT; kind++) {
        if (strcmp(name, property_name(kind)) != 0 || properties_have(properties, kind))
            continue;
        error_set(err, "the old run failed only by breaking %s, which is not being checked", name);
        return error_hint(err, "give the same %s as then",
                          kind == PROPERTY_FAIL_ON ? "--fail-on" : "--property");
    }
    return true;
}

static void list_causes(struct cause_limits *limits, const struct regression *regression) {
    bool has_any = false;
    bool makes_trials = false;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        has_any |= regression->causes[cause];
        makes_trials |= limits->listed[cause];
    }
    limits->is_default &= !has_any;
    for (enum cause cause = 0; makes_trials && cause < CAUSE_COUNT; cause++)
        limits->listed[cause] = has_any ? regression->causes[cause]
                                        : cause_is_in_all(cause) && !cause_type(cause)->needs_suite;
}

bool retest_attach(struct retest *retest, struct search_config *config, struct run_spec *spec,
                   bool keeps_causes, struct error *err) {
    const struct regression *regression = &retest->regression;
    if (regression->causes[CAUSE_ORDER]) {
        error_set(err, "its cause is the order of the tests, which only `rewind suite` can vary");
        return error_hint(err, "use `rewind suite --vary order --only REGEX`, or the runner's own "
                               "command from the report");
    }
    if (!check_property(regression->property, config->properties, err))
        return false;
    bool has_any = false;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        has_any |= regression->causes[cause] || config->causes.listed[cause] ||
                   config->causes.extra[cause];
    if (!has_any) {
        error_set(err, "the old run failed with nothing varied, so only a search can test the fix");
        return error_hint(err, "leave out --schedules 0");
    }
    if (!forcing_varies_flags(regression)) {
        spec->seed = spec->seed ?: regression->seed;
        variation_merge(&spec->variation, &regression->variation);
    }
    spec->has_agents |= regression->test != NULL;
    if (!keeps_causes)
        list_causes(&config->causes, regression);
    retest->guide = (struct search_guide){prepare, plan, learn, retest};
    config->guide = &retest->guide;
    return true;
}

void retest_free(struct retest *retest) {
    for (size_t i = retest->given; i < BUFFER_COUNT(&retest->trials, struct trial); i++)
        trial_free((struct trial *)retest->trials.data + i);
    for (size_t i = 0; i < retest->regression.window_count; i++)
        sighting_free(&retest->sightings[i]);
    tracked_windows_free(&retest->tracked);
    buffer_free(&retest->trials);
    regression_free(&retest->regression);
}

/* Whether any of the windows is visited by a thread other than this one. */
static bool has_other_visitor(const struct retest *retest, const char *thread) {
    for (size_t i = 0; i < retest->regression.window_count; i++) {
        const struct sighting *sighting = &retest->sightings[i];
        size_t count = 0;
        const struct visit *visits = sighting_visits(sighting, &count);
        for (size_t j = 0; retest->regression.windows[i].hold_count && j < count; j++)
            if ((!visits[j].is_inner || !retest->regression.windows[i].function) &&
                strcmp(sighting->threads.items[visits[j].thread], thread) != 0)
                return true;
        if (retest->regression.windows[i].hold_count && !count &&
            (retest->evidence[i].was_held || retest->tracked.windows[i].was_tested))
            return true;
    }
    return false;
}

/* A fix may remove the other side. If it is still there, a second thread must run it. */
static enum window_state state_of_other_side(const struct retest *retest, size_t index) {
    const struct sighting *sighting = &retest->sightings[index];
    size_t count = 0;
    const struct visit *visits = sighting_visits(sighting, &count);
    if (!sighting->program || !sighting->code.match)
        return WINDOW_NO_CODE;
    for (size_t i = 0; i < count; i++)
        if (!visits[i].is_inner &&
            has_other_visitor(retest, sighting->threads.items[visits[i].thread]))
            return WINDOW_TESTED;
    /* Goroutines may all share one thread until it is held. */
    const struct window_evidence *own = &retest->evidence[index];
    for (size_t i = 0; own->was_held && i < retest->regression.window_count; i++) {
        const struct window_evidence *other = &retest->evidence[i];
        if (retest->regression.windows[i].hold_count && other->was_held &&
            (own->by_several || other->by_several || own->thread != other->thread))
            return WINDOW_TESTED;
    }
    return WINDOW_NOT_REACHED;
}

enum window_state retest_window_state(const struct retest *retest, size_t index) {
    const struct window *window = &retest->regression.windows[index];
    const struct sighting *sighting = &retest->sightings[index];
    if (window->language && retest->tracked.windows[index].was_tested)
        return WINDOW_TESTED;
    if (window->language)
        return sighting->code.match ? WINDOW_NOT_REACHED : WINDOW_NO_CODE;
    if (window->is_other_side)
        return state_of_other_side(retest, index);
    if (!sighting->program)
        return WINDOW_NO_PROGRAM;
    if ((window->function || window->build_id) && !sighting->code.match)
        return WINDOW_NO_CODE;
    return retest->evidence[index].was_held ? WINDOW_TESTED : WINDOW_NOT_REACHED;
}

bool retest_is_same_failure(const struct retest *retest, const char *title) {
    const char *old = retest->regression.failure;
    AUTO_FREE char *now = regression_string(title);
    return now &&
           findings_loose_key(0, old, strlen(old)) == findings_loose_key(0, now, strlen(now));
}

enum retest_verdict retest_verdict(const struct retest *retest,
                                   const struct search_result *result) {
    const struct regression *regression = &retest->regression;
    const struct verdict *unperturbed = &result->unperturbed_verdict;
    if (result->found || unperturbed->decisive ||
        (!unperturbed->passed && retest_is_same_failure(retest, unperturbed->title)))
        return RETEST_FAILED;
    if (!unperturbed->passed)
        return RETEST_BROKEN;
    bool is_tested = retest->has_looked && (!regression->test || retest->test_ran) &&
                     retest->judged == BUFFER_COUNT(&retest->trials, struct trial);
    for (size_t i = 0; i < regression->window_count; i++) {
        enum window_state state = retest_window_state(retest, i);
        is_tested &= state == WINDOW_TESTED ||
                     (state == WINDOW_NO_CODE && regression->windows[i].is_other_side);
    }
    return is_tested ? RETEST_HELD : RETEST_UNREACHED;
}
