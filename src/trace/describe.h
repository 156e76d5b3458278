/* Events in words. Whatever the guest put in one, the result is a single line of plain text. */
#pragma once

#include "base/buffer.h"
#include "trace/event.h"

/* The parts of an event's data, which NULs divide. */
struct event_part {
    const uint8_t *data;
    size_t size;
};

/* Moves *part, which starts zeroed, to the next one. There is always a first. */
bool event_next_part(const struct event *event, struct event_part *part);

/* Moves what comes before the first separator from *rest to *field. Returns false if there is none.
 */
bool event_part_cut(struct event_part *rest, char separator, struct event_part *field);
bool event_part_is(struct event_part part, const char *text);
struct event_part event_part_of(const char *text);
/* As a C string, which ends at the first NUL. The caller frees it. */
char *event_part_copy(struct event_part part);

/* Appends the kind and what happened, but not when or to whom, as in `exec /bin/ls -l`.
 * Of the guest's bytes it shows at most `limit`. */
void event_describe(struct buffer *out, const struct event *event, size_t limit);
