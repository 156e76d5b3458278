/* Takes keyframes of a running machine. The guest waits only while the pages that it has written
 * are copied; another thread hashes, compresses and stores them.
 *
 * Nothing here can fail a run. If the disk is short of space or refuses, it has fewer keyframes. */
#pragma once

#include "base/units.h"
#include "machine/machine.h"
#include "store/keyframes.h"

#define KEYFRAMER_DEFAULT_INTERVAL_NS (250 * NS_PER_MS)

struct keyframer;

#define AUTO_KEYFRAMER CLEANUP(keyframer_destroy_at)

/* It serves one span of execution, with no load in between. An interval of 0 gives NULL, which
 * destroying accepts. */
struct keyframer *keyframer_create(const struct store *store, uint64_t interval_ns);
void keyframer_destroy(struct keyframer *keyframer);
void keyframer_destroy_at(struct keyframer **keyframer);

/* For a machine that has just been loaded from a keyframe, whose pages need no storing again. */
void keyframer_build_on(struct keyframer *keyframer, struct machine *machine);

/* Takes the first only after this many intervals. */
void keyframer_delay(struct keyframer *keyframer, uint64_t intervals);

/* Takes one if it is time to. The machine has paused at its limit. */
void keyframer_offer(struct keyframer *keyframer, struct machine *machine);

/* Tells the machine the digests. Nobody waits for the keyframe in hand, which is given up, unless a
 * short interval says that keyframes matter more than time. */
void keyframer_stop(struct keyframer *keyframer, struct machine *machine);

/* Takes one now, waits for it, and stops. */
void keyframer_take_last(struct keyframer *keyframer, struct machine *machine);

/* After it has stopped, stores those taken as the run's. With `beside`, it keeps earlier ones. */
void keyframer_keep(struct keyframer *keyframer, const struct digest *run, bool beside);

/* What it has done so far; returns how many. */
size_t keyframer_statistics(const struct keyframer *keyframer,
                            struct engine_statistic out[ENGINE_MAX_STATISTICS]);
