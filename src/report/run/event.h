/* One event of a trace, as JSON or as a line of text. The commands and the app both use these. */
#pragma once

#include "base/json.h"
#include "trace/reader.h"

/* The caller owns the result. */
json_t *event_to_json(const struct event *event);

/* "step 12, thread 1.2 (worker): ...", about the event at `index`. The caller frees *out. */
bool event_to_line(struct trace *trace, uint64_t index, char **out, struct error *err);

/* The label that a thread had just before the event at `index`. The caller frees *out. */
bool event_thread_label(struct trace *trace, uint64_t index, uint32_t tid, char **out,
                        struct error *err);
