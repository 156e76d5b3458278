/* Checks the assertions and test results that a program reports through an SDK. */
#include "judge/checks.h"
#include "trace/mark.h"

#include <stdlib.h>
#include <string.h>

struct open_test {
    char *name;
    struct event begin; /* without its data */
};

struct listener {
    struct findings *findings;
    struct open_test *tests; /* in the order that they began */
    size_t count, capacity;
};

/* The latest test of the same thread, or else of the same process, or else of any. */
static struct open_test *find_test(struct listener *listener, const struct event *event,
                                   const char *name) {
    struct open_test *best = NULL;
    int best_rank = 0;
    for (size_t i = 0; i < listener->count; i++) {
        struct open_test *test = &listener->tests[i];
        int rank = (test->begin.pid == event->pid) + (test->begin.tid == event->tid);
        if (rank >= best_rank && (!name || strcmp(test->name, name) == 0)) {
            best = test;
            best_rank = rank;
        }
    }
    return best;
}

static void begin_test(struct listener *listener, const struct event *event, const char *name) {
    findings_observe(listener->findings, OBSERVATION_TEST_CASE, "", name);
    if (listener->count == FINDINGS_MAX)
        return;
    listener->tests = memory_grow(listener->tests, &listener->capacity, listener->count + 1,
                                  sizeof *listener->tests);
    listener->tests[listener->count++] = (struct open_test){
        memory_copy_string(name), {.step = event->step, .pid = event->pid, .tid = event->tid}};
}

static void fail_test(struct listener *listener, const struct event *event, const char *name,
                      const char *how) {
    findings_add(listener->findings, FINDING_TEST, hash_bytes(0, name, strlen(name)), event,
                 "the test \"%s\" %s", name, how);
    observation_fail(findings_observe(listener->findings, OBSERVATION_TEST_CASE, "", name), how);
}

static void end_test(struct listener *listener, const struct event *event, const char *name,
                     bool passed) {
    findings_observe(listener->findings, OBSERVATION_TEST_CASE, "", name)->ended = true;
    if (!passed)
        fail_test(listener, event, name, "failed");
    struct open_test *test = find_test(listener, event, name);
    if (!test)
        return;
    free(test->name);
    memmove(test, test + 1, (size_t)(listener->tests + --listener->count - test) * sizeof *test);
}

/* A place tells assertions apart better than a name, into which a program may put values. */
static void break_assertion(struct listener *listener, const struct event *event,
                            const struct mark *mark) {
    uint64_t key = hash_bytes(mark->kind, mark->place.data, mark->place.size);
    key = findings_loose_key(key, mark->name.data, mark->name.size);
    AUTO_BUFFER struct buffer words = {0};
    mark_describe(&words, mark);
    const struct open_test *test = find_test(listener, event, NULL);
    if (test)
        observation_fail(
            findings_observe(listener->findings, OBSERVATION_TEST_CASE, "", test->name),
            (const char *)words.data);
    findings_add(listener->findings, FINDING_ASSERTION, key, event, "%s%s%s%s",
                 (const char *)words.data, test ? ", in the test \"" : "", test ? test->name : "",
                 test ? "\"" : "");
}

static bool on_mark(void *context, uint64_t index UNUSED, const struct event *event) {
    struct listener *listener = context;
    struct mark mark;
    if (!mark_parse(&mark, event))
        return true;
    AUTO_FREE char *name = event_part_copy(mark.name);
    if (mark_is_broken_assertion(&mark))
        break_assertion(listener, event, &mark);
    else if (mark.kind == MARK_TEST_BEGIN)
        begin_test(listener, event, name);
    else if (mark.kind == MARK_TEST_END)
        end_test(listener, event, name, mark.ok);
    else if (mark.kind == MARK_SOMETIMES)
        findings_observe(listener->findings, OBSERVATION_SOMETIMES, "", name)->satisfied |= mark.ok;
    return true;
}

static bool ends_in_reference(const struct judged_run *run, const char *name) {
    if (!run->reference)
        return false;
    const struct findings *theirs = &run->reference->findings;
    uint64_t key =
        observation_key(&(struct observation){OBSERVATION_TEST_CASE, "", .name = (char *)name});
    uint64_t number = u64_map_get(&theirs->by_name, key);
    return number && theirs->observations[number - 1].ended;
}

bool check_assertions(const struct judged_run *run, struct error *err) {
    struct listener listener = {.findings = run->findings};
    bool ok = trace_visit(run->trace, trace_query_kinds(event_kind_bit(EVENT_MARK)), on_mark,
                          &listener, err);
    /* How the run ended is the finding, and it says more than that a test did not. */
    for (size_t i = 0; i < listener.count; i++) {
        char outcome[OUTCOME_TEXT_SIZE];
        AUTO_FREE char *name = listener.tests[i].name;
        AUTO_FREE char *how = memory_format("had not ended when the run did, with %s",
                                            outcome_format(run->verdict->outcome, outcome));
        if (!outcome_passed(run->verdict->outcome))
            observation_fail(findings_observe(run->findings, OBSERVATION_TEST_CASE, "", name), how);
        else if (ends_in_reference(run, name) &&
                 !findings_observe(run->findings, OBSERVATION_TEST_CASE, "", name)->ended)
            fail_test(&listener, &listener.tests[i].begin, name, "began and never ended");
    }
    free(listener.tests);
    return ok;
}
