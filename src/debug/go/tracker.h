/* Tells the search what a Go program's accesses mean. Its places are its instructions. */
#pragma once

#include "debug/language/tracker.h"

extern const struct tracker_type go_tracker;
