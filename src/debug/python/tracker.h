/* Follows CPython for the search. A place is an instruction of bytecode. With the GIL, threads can
 * switch only where the interpreter looks whether another wants it, or lets it go. Those are seen
 * as they happen, so no version's rules for them are written here. */
#pragma once

#include "base/units.h"
#include "debug/language/tracker.h"

#define PYTHON_SWITCH_INTERVAL_NS (5 * NS_PER_MS)

extern const struct tracker_type python_tracker;
