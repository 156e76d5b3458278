/* Tells the search which of a JVM's accesses are Java's places and data. */
#pragma once

#include "debug/language/tracker.h"

extern const struct tracker_type java_tracker;
