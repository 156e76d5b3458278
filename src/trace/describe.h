/* Events in words. Whatever the guest put in one, the result is a single line of plain text. */
#pragma once

#include "base/buffer.h"
#include "trace/event.h"

/* Appends the kind and what happened, but not when or to whom, as in `exec /bin/ls -l`.
 * Of the guest's bytes it shows at most `limit`. */
void event_describe(struct buffer *out, const struct event *event, size_t limit);
