#include "trace/test_mark.h"

#include "guest/tests.h"

static const char *const kinds[TEST_MARK_KIND_COUNT] = {
    [TEST_MARK_GROUP] = "group",     [TEST_MARK_BEGIN] = "begin",
    [TEST_MARK_END] = "end",         [TEST_MARK_DONE] = "done",
    [TEST_MARK_COMMAND] = "command", [TEST_MARK_RUNNER_THREADS] = "runner-threads",
    [TEST_MARK_PROBLEM] = "problem", [TEST_MARK_CODE] = "code",
};

bool test_mark_parse(struct test_mark *out, const uint8_t *data, size_t size) {
    struct event_part rest = {data, size};
    struct event_part version;
    struct event_part kind;
    *out = (struct test_mark){0};
    if (!event_part_cut(&rest, '\t', &version) || !event_part_is(version, ABI_TEST_MARK) ||
        !event_part_cut(&rest, '\t', &kind) || !event_part_cut(&rest, '\t', &out->value) ||
        !event_part_cut(&rest, '\t', &out->place))
        return false;
    out->name = rest;
    out->message = event_part_cut(&rest, '\n', &out->name) ? rest : (struct event_part){data, 0};
    while (out->kind < TEST_MARK_KIND_COUNT && !event_part_is(kind, kinds[out->kind]))
        out->kind++;
    return out->kind < TEST_MARK_KIND_COUNT;
}

bool test_mark_of_event(struct test_mark *out, const struct event *event) {
    return event->kind == EVENT_MARK && test_mark_parse(out, event->data, event->size);
}

bool test_mark_has(const struct test_mark *mark, const char *word) {
    struct event_part rest = mark->value;
    for (struct event_part item; event_part_cut(&rest, ',', &item);)
        if (event_part_is(item, word))
            return true;
    return event_part_is(rest, word);
}
