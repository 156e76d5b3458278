/* Turns off the caches of test runners. Some give an earlier result instead of running a test,
 * which could then never fail. */
#pragma once

#include "run/spec.h"

/* Adds to the spec what turns that off, for each such runner that its command may start. */
void test_caches_turn_off(struct run_spec *spec);
