#include "trace/mark.h"

#include "base/text.h"

#include <string.h>

enum { SHOWN_BYTES = 200 };

static const struct {
    const char *name;
    const char *verdicts[2]; /* if not ok, and if ok */
} kinds[MARK_KIND_COUNT] = {
    [MARK_ALWAYS] = {"always", {" is false", " is true"}},
    [MARK_SOMETIMES] = {"sometimes", {" is false", " is true"}},
    [MARK_UNREACHABLE] = {"unreachable", {" is reached", " is reached"}},
    [MARK_TEST_BEGIN] = {"begin", {"", ""}},
    [MARK_TEST_END] = {"end", {" failed", " passed"}},
    [MARK_POINT] = {"point", {"", ""}},
};

bool mark_parse(struct mark *out, const struct event *event) {
    struct event_part version;
    struct event_part kind;
    struct event_part value;
    *out = (struct mark){.name = {event->data, event->size}};
    if (event->kind != EVENT_MARK || !event_part_cut(&out->name, '\t', &version) ||
        !event_part_is(version, "rewind/1") || !event_part_cut(&out->name, '\t', &kind) ||
        !event_part_cut(&out->name, '\t', &value) ||
        !(event_part_is(value, "0") || event_part_is(value, "1")) ||
        !event_part_cut(&out->name, '\t', &out->place))
        return false;
    out->ok = event_part_is(value, "1");
    if (out->name.size > 0 && out->name.data[out->name.size - 1] == '\n')
        out->name.size--;
    while (out->kind < MARK_KIND_COUNT && !event_part_is(kind, kinds[out->kind].name))
        out->kind++;
    return out->kind < MARK_KIND_COUNT;
}

const char *mark_kind_name(enum mark_kind kind) {
    return kinds[kind].name;
}

bool mark_is_broken_assertion(const struct mark *mark) {
    return mark->kind == MARK_UNREACHABLE || (mark->kind == MARK_ALWAYS && !mark->ok);
}

static size_t shown_size(struct event_part part) {
    return part.size < SHOWN_BYTES ? part.size : SHOWN_BYTES;
}

void mark_describe(struct buffer *out, const struct mark *mark) {
    bool of_test = mark->kind == MARK_TEST_BEGIN || mark->kind == MARK_TEST_END;
    buffer_format(out, "%s ", of_test ? "test" : kinds[mark->kind].name);
    text_quote(out, mark->name.data, shown_size(mark->name));
    buffer_format(out, "%s%s",
                  mark->kind == MARK_TEST_BEGIN ? " begins" : kinds[mark->kind].verdicts[mark->ok],
                  mark->place.size ? " at " : "");
    text_escape(out, mark->place.data, shown_size(mark->place));
}
