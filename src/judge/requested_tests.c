/* The tests with which a fork made by `rewind suite` ends. */
#include "judge/checks.h"
#include "machine/test_request.h"
#include "trace/test_mark.h"

#include <string.h>

struct end_listener {
    struct findings *findings;
    struct test_request request;
};

/* A line tells failures apart better than a message, into which a test puts values. */
static bool on_mark(void *context, uint64_t index UNUSED, const struct event *event) {
    const struct end_listener *listener = context;
    const struct test_request *request = &listener->request;
    struct test_mark mark;
    if (event->pid != request->pid || !test_mark_of_event(&mark, event) ||
        mark.kind != TEST_MARK_END || !test_mark_has(&mark, "fail"))
        return true;
    AUTO_FREE char *name = event_part_copy(mark.name);
    if (request->until == UNTIL_TEST && !event_part_is(request->name, name))
        return true;
    AUTO_FREE char *place = event_part_copy(mark.place);
    AUTO_FREE char *message = event_part_copy(mark.message);
    uint64_t key = hash_bytes(hash_bytes(0, name, strlen(name)), place, strlen(place));
    findings_add(listener->findings, FINDING_TEST, key, event, "the test \"%s\" failed%s%s: %.*s",
                 name, *place ? " at " : "", place, (int)strcspn(message, "\n"), message);
    return true;
}

bool check_requested_tests(const struct judged_run *run, struct error *err) {
    const struct forks *forks = &run->record->spec.forks;
    const char *text = forks_test_request(forks);
    struct end_listener listener = {.findings = run->findings};
    if (!text || !test_request_parse(&listener.request, text))
        return true;
    struct trace_query query = {forks->items[0].step, UINT64_MAX, event_kind_bit(EVENT_MARK)};
    return trace_visit(run->trace, query, on_mark, &listener, err);
}
