/* Executing a stored run again, with its own kernel and init, and comparing every event, and the
 * whole machine at every keyframe and at the end. */
#pragma once

#include "run/bisect.h"

struct replay_options {
    struct position from;
    bool bisect;
    struct position keyframe; /* unless its step is 0, where to keep one if the run is the same */
};

/* A zeroed one is empty. */
struct replay_report {
    bool identical;
    bool translated; /* the translator emulated another engine, so only its events and ending could
                        be compared */
    uint64_t events; /* how many were the same */
    struct buffer keyframe_steps; /* a uint64_t for each keyframe that was */
    struct difference difference;
    char *cause;                /* what may explain it, or NULL if only a bug can */
    struct bisection bisection; /* if there is a difference, and this was asked for */
};

#define AUTO_REPLAY_REPORT CLEANUP(replay_report_free)

/* A difference is not a failure. A run of another identity, or with a stored file missing or
 * damaged, is refused before anything starts. The caller releases *out in any case. */
bool replay(struct replay_report *out, const struct run_context *context,
            const struct run_record *record, const struct replay_options *options,
            struct error *err);
void replay_report_free(struct replay_report *report);
