/* Tells the search what the accesses of a Rust test binary mean. Its places are its instructions.
 */
#pragma once

#include "debug/language/tracker.h"

extern const struct tracker_type rust_tracker;
