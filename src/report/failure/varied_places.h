/* Finds the events that show where a narrowed `io` or `speed` variation acted on a run. */
#pragma once

#include "trace/reader.h"

enum { VARIED_PLACES = 4 };

/* Gives the indexes of the first and the last call that was changed, and of the longest delay of
 * the first and the last thread that was slowed. One that is missing or repeated is TRACE_NO_EVENT.
 */
bool varied_places_find(uint64_t out[VARIED_PLACES], struct trace *trace, struct error *err);
