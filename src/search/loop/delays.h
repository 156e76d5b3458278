/* Chooses what to delay in an event loop, and for how long. One delay is enough to move a
 * completion past any that were pending with it. */
#pragma once

#include "debug/loop/log.h"
#include "search/source/suspects.h"

/* For the entries from `first` on. *out starts empty. */
void loop_delays_find(struct source_suspects *out, const struct loop_log *log, size_t first);
