/* How long holds should be, going by the unperturbed run. */
#pragma once

#include "base/units.h"
#include "run/record.h"

#define PACE_LONGEST_STALL_NS (60 * NS_PER_SECOND)
#define PACE_SLEEPERS_TURN_NS (2 * NS_PER_MS)
#define PACE_INTERPRETER_SLICE_NS (6 * NS_PER_MS) /* a CPython thread asks for its turn after 5 */

/* A bound on a hold that is long enough for every other thread to do all that it has to. */
uint64_t pace_longest_hold(const struct run_record *unperturbed);

/* A bound on its sleeps. `has_sleeps` says whether any thread asked for one. */
uint64_t pace_longest_sleep(const struct run_record *unperturbed, bool has_sleeps);
