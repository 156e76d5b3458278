/* A run in which no test ran says nothing of the tests, and nor would a search around it. */
#include "judge/hearing.h"
#include "judge/test_watch.h"

static bool watch_event(void *watch, uint64_t index UNUSED, const struct event *event) {
    test_watch_add(watch, event);
    return true;
}

static bool has_test_case(const struct findings *findings) {
    for (size_t i = 0; i < findings->sighting_count; i++)
        if (findings->sightings[i].kind == SIGHTING_TEST_CASE)
            return true;
    return false;
}

static void judge(const struct hearing *hearing, struct test_watch_result result) {
    struct verdict *verdict = hearing->verdict;
    if (result.runner && (result.cached || !has_test_case(hearing->findings))) {
        findings_add(hearing->findings, FINDING_UNTESTED, result.cached, NULL, "%s: %s %s",
                     result.cached ? "tests were not run, as their results are cached"
                                   : "no test ran",
                     result.runner->name, result.evidence);
        verdict->untested = result.runner->advice;
    } else if (properties_have(hearing->properties, PROPERTY_JUNIT) &&
               !junit_cases_any_ran(&verdict->cases)) {
        findings_add(hearing->findings, FINDING_UNTESTED, 0, NULL, "no test ran: %s",
                     verdict->cases.count ? "every case in the JUnit report is skipped"
                                          : "the JUnit report has no test case");
        verdict->untested = "Check which tests the command chooses, and why any are skipped.";
    }
}

/* A derivation's outputs are compared, whether or not it has tests. */
bool hear_untested(const struct hearing *hearing, struct error *err) {
    struct outcome outcome = hearing->verdict->outcome;
    if (hearing->findings->count || outcome.kind != OUTCOME_EXITED ||
        hearing->record->spec.derivation ||
        (hearing->properties && hearing->properties->allows_no_tests))
        return true;
    struct test_watch *watch = test_watch_create();
    struct trace_query query = {hearing->first_step, UINT64_MAX, TEST_WATCH_KINDS};
    bool ok = trace_visit(hearing->trace, query, watch_event, watch, err);
    if (ok)
        judge(hearing, test_watch_finish(watch, outcome_passed(outcome)));
    test_watch_destroy(watch);
    return ok;
}
