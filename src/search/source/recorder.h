/* Writes the history of a run as it goes. The result is deterministic, and the run is not affected.
 * It passes over the long stretches in which one thread of a process runs alone. */
#pragma once

#include "search/source/history.h"

enum recorder_purpose {
    RECORD_NOTHING,
    RECORD_FOR_SUSPECTS, /* only the first rounds of each loop */
    RECORD_FOR_HOLD,     /* every round */
    RECORD_FOR_NAMES,    /* as the first, with the names of places outside the system's code, and
                            visits to them */
};

struct recorder;

#define AUTO_RECORDER CLEANUP(recorder_destroy_at)

/* *out starts empty, and is filled in as the run goes. */
struct recorder *recorder_create(struct history *out, const struct follower_config *config,
                                 enum recorder_purpose purpose);
void recorder_destroy_at(struct recorder **recorder);

const struct machine_observer *recorder_observer(struct recorder *recorder);

/* After the run, or as much of it as is wanted. */
void recorder_finish(struct recorder *self);
