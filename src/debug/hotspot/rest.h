/* Tells a JVM in which only housekeeping will ever run again from one that is merely asleep. */
#pragma once

#include "debug/language/rest.h"

extern const struct rest_rules java_rest_rules;
