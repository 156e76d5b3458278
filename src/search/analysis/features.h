/* What a run, or a part of one, did that a cause of flakiness could act on. */
#pragma once

#include "engine/engine.h"
#include "trace/event.h"

enum feature {
    FEATURE_THREADS = 1 << 0, /* two threads or processes ran */
    FEATURE_SLEEPS = 1 << 1,  /* or waits with a timeout */
    FEATURE_DATE = 1 << 2,
    FEATURE_RANDOMNESS = 1 << 3,
    FEATURE_LISTINGS = 1 << 4,
    FEATURE_STREAMS = 1 << 5, /* pipes and sockets */
    FEATURE_FILE_WRITES = 1 << 6,
    ALL_FEATURES = (1 << 7) - 1,
};

/* Each returns a set of features. The registers are those at a SYSCALL instruction. */
unsigned features_of_call(const struct engine_registers *registers);
unsigned features_of_event(const struct event *event);
