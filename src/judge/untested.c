/* A run in which no test ran says nothing of the tests, and nor would a search around it. */
#include "judge/checks.h"
#include "judge/test_watch.h"

static bool watch_event(void *watch, uint64_t index UNUSED, const struct event *event) {
    test_watch_add(watch, event);
    return true;
}

static bool has_test_case(const struct findings *findings) {
    for (size_t i = 0; i < findings->observation_count; i++)
        if (findings->observations[i].kind == OBSERVATION_TEST_CASE)
            return true;
    return false;
}

static void judge(const struct judged_run *run, struct test_watch_result result) {
    struct verdict *verdict = run->verdict;
    if (result.runner && (result.cached || !has_test_case(run->findings))) {
        findings_add(run->findings, FINDING_UNTESTED, result.cached, NULL, "%s: %s %s",
                     result.cached ? "tests were not run, as their results are cached"
                                   : "no test ran",
                     result.runner->name, result.evidence);
        verdict->untested = result.runner->advice;
    } else if (properties_have(run->properties, PROPERTY_JUNIT) &&
               !junit_cases_any_ran(&verdict->cases)) {
        findings_add(run->findings, FINDING_UNTESTED, 0, NULL, "no test ran: %s",
                     verdict->cases.count ? "every case in the JUnit report is skipped"
                                          : "the JUnit report has no test case");
        verdict->untested = "Check which tests the command chooses, and why any are skipped.";
    }
}

/* A derivation's outputs are compared, whether or not it has tests. */
bool check_untested(const struct judged_run *run, struct error *err) {
    struct outcome outcome = run->verdict->outcome;
    if (run->findings->count || outcome.kind != OUTCOME_EXITED || run->record->spec.derivation ||
        (run->properties && run->properties->allows_no_tests))
        return true;
    struct test_watch *watch = test_watch_create();
    struct trace_query query = {run->first_step, UINT64_MAX, TEST_WATCH_KINDS};
    bool ok = trace_visit(run->trace, query, watch_event, watch, err);
    if (ok)
        judge(run, test_watch_finish(watch, outcome_passed(outcome)));
    test_watch_destroy(watch);
    return ok;
}
