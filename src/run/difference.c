#include "run/difference.h"

#include "trace/describe.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SHOWN_BYTES = 120, SHOWN_BEFORE_DIFFERENCE = 40 };

void difference_set(struct difference *difference, const char *what, uint64_t step, char *recorded,
                    char *replayed) {
    difference->what = memory_copy_string(what);
    difference->recorded = recorded;
    difference->replayed = replayed;
    difference->step = step;
}

/* Long output is shown from just before the byte that differs. */
static size_t bytes_to_skip(const struct event *a, const struct event *b) {
    if (!a || !b || a->kind != EVENT_OUTPUT || b->kind != EVENT_OUTPUT)
        return 0;
    size_t same = 0;
    while (same < a->size && same < b->size && a->data[same] == b->data[same])
        same++;
    return same < SHOWN_BYTES ? 0 : same - SHOWN_BEFORE_DIFFERENCE;
}

static char *describe(const struct event *event, size_t skip) {
    if (!event)
        return memory_copy_string("the run ends");
    struct event shown = *event;
    shown.data += skip;
    shown.size -= skip;
    struct buffer text = {0};
    buffer_format(&text, "step %" PRIu64 ", ", event->step);
    if (event->instructions)
        buffer_format(&text, "instruction %" PRIu64 ", ", event->instructions);
    buffer_format(&text, "%" PRIu64 " ns, thread %u: ", event->virtual_ns, event->tid);
    event_describe(&text, &shown, SHOWN_BYTES);
    if (skip)
        buffer_format(&text, " (from byte %zu)", skip);
    return (char *)text.data;
}

static bool only_bytes_differ(const struct event *recorded, const struct event *replayed) {
    enum { CHECKSUM = 2 };
    if (!recorded || !replayed || recorded->kind != EVENT_INPUT)
        return false;
    struct event corrected = *replayed;
    corrected.values[CHECKSUM] = recorded->values[CHECKSUM];
    return event_equal(recorded, &corrected);
}

void difference_of_events(struct difference *difference, const struct event *recorded,
                          const struct event *replayed) {
    size_t skip = bytes_to_skip(recorded, replayed);
    difference_set(difference, only_bytes_differ(recorded, replayed) ? DIFFERENCE_INPUT : "event",
                   recorded ? recorded->step : replayed->step, describe(recorded, skip),
                   describe(replayed, skip));
    difference->due = recorded ? recorded->instructions : 0;
}

void difference_free(struct difference *difference) {
    free(difference->what);
    free(difference->recorded);
    free(difference->replayed);
    *difference = (struct difference){0};
}
