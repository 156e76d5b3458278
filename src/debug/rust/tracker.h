/* Tells the search what the accesses of a Rust test binary mean. Its places are its instructions.
 */
#pragma once

#include "debug/language/tracker.h"

/* Whether a function is the standard library's or the test harness's, to go by its name, which may
 * be NULL. */
bool rust_is_standard(const char *function);

extern const struct tracker_type rust_tracker;
