/* Whether a Go program's goroutines and timers will ever let it go on. */
#pragma once

#include "debug/language/rest.h"

extern const struct rest_rules go_rest_rules;
