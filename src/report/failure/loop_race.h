/* Explains a hold in an event loop: which call was delayed, and what overtook it. */
#pragma once

#include "report/failure/explained_hold.h"
#include "trace/reader.h"
#include "trace/threads.h"

/* The hold has been located. This executes the part of the run before its end again, and fills in
 * `meanwhile` and `story`. Returns false, and changes nothing, if it delays no such loop. */
bool loop_race_explain(struct explained_hold *explained, struct source_locator *locator,
                       struct trace *trace, const struct thread_table *table);
