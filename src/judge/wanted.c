/* Whether a failing run is one that --only asks for. */
#include "judge/checks.h"
#include "trace/test_mark.h"

#include <string.h>

enum { LONGEST_LINE = 1 << 17 };

struct matcher {
    const struct only *only;
    struct buffer lines[VERDICT_STREAMS];
    bool matches;
};

static void end_line(struct matcher *matcher, struct buffer *line) {
    AUTO_FREE char *plain = text_without_colours(line->data, line->size);
    matcher->matches |= only_matches_line(matcher->only, plain);
    buffer_truncate(line, 0);
}

static bool is_wanted_test(const struct only *only, const char *group, const char *name) {
    bool chosen = false;
    only_choose_tests(only, &(struct named_test){group, name}, 1, &chosen, NULL);
    return chosen;
}

static bool match_event(void *context, uint64_t index UNUSED, const struct event *event) {
    struct matcher *matcher = context;
    struct test_mark mark;
    if (test_mark_of_event(&mark, event) && mark.kind == TEST_MARK_END &&
        test_mark_has(&mark, "fail")) {
        AUTO_FREE char *name = event_part_copy(mark.name);
        matcher->matches |= is_wanted_test(matcher->only, "", name);
    }
    struct buffer *line = &matcher->lines[event->values[0] == EVENT_STANDARD_ERROR];
    for (size_t at = 0; event->kind == EVENT_OUTPUT && at < event->size;) {
        const uint8_t *newline = memchr(event->data + at, '\n', event->size - at);
        size_t end = newline ? (size_t)(newline - event->data) : event->size;
        buffer_append(line, event->data + at, end - at);
        if (newline || line->size >= LONGEST_LINE)
            end_line(matcher, line);
        at = end + 1;
    }
    return !matcher->matches;
}

static bool matches_findings(const struct only *only, const struct verdict *verdict) {
    const struct findings *findings = &verdict->findings;
    for (size_t i = 0; i < findings->count; i++)
        if (only_matches_line(only, findings->items[i].text))
            return true;
    for (size_t i = 0; i < findings->observation_count; i++) {
        const struct observation *test = &findings->observations[i];
        if (test->failure && is_wanted_test(only, test->suite, test->name))
            return true;
    }
    return only_matches_line(only, verdict->title);
}

bool check_wanted(const struct judged_run *run, struct error *err) {
    struct verdict *verdict = run->verdict;
    const struct verdict *reference = run->reference;
    if (!run->properties || !only_is_given(&run->properties->only) || verdict->untested)
        return true;
    struct matcher matcher = {.only = &run->properties->only};
    struct trace_query query = {run->first_step, UINT64_MAX,
                                event_kind_bit(EVENT_OUTPUT) | event_kind_bit(EVENT_MARK)};
    matcher.matches = !verdict->passed && matches_findings(matcher.only, verdict);
    bool ok = verdict->passed || matcher.matches ||
              trace_visit(run->trace, query, match_event, &matcher, err);
    for (size_t i = 0; i < VERDICT_STREAMS; i++) {
        if (matcher.lines[i].size)
            end_line(&matcher, &matcher.lines[i]);
        buffer_free(&matcher.lines[i]);
    }
    verdict->is_ignored = !verdict->passed && !matcher.matches;
    verdict->decisive &= !verdict->is_ignored;
    /* Narrowing keeps the signature, and with it the match. */
    if (verdict->is_ignored)
        verdict->signature = hash_number(verdict->signature, 0);
    bool reference_matches = reference && !reference->passed && !reference->is_ignored;
    if (reference && !(matcher.matches && reference_matches))
        verdict->differs = matcher.matches != reference_matches;
    return ok;
}
