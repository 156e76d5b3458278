/* What the files of the timeline share. */
#pragma once

#include "debug/reverse/checkpoints.h"
#include "debug/reverse/timeline.h"
#include "run/playback.h"

struct timeline {
    struct playback playback;
    struct checkpoints checkpoints;
    uint64_t take_ns; /* what the last checkpoint cost */

    bool altered;
    bool unsaved;   /* the fork has no checkpoint yet */
    uint64_t start; /* of the fork */
    struct machine_position left_at;
};

/* One interval of running forwards. */
struct timeline_scan {
    struct timeline *timeline;
    const struct timeline_search *search;
    uint64_t origin; /* where the search began, so that a hit there is not reported */
    bool wants_last;
    bool found;
    size_t hits;
    struct timeline_hit hit;
};

/* Somewhere to run from. With neither, it is the start of the run. */
struct timeline_base {
    uint64_t time;
    const struct checkpoint *checkpoint;
    const struct keyframe *keyframe;
};

void timeline_take_checkpoint(struct timeline *timeline);
/* The latest at or before `time`. */
struct timeline_base timeline_find_base(struct timeline *timeline, uint64_t time);
bool timeline_load(struct timeline *timeline, struct timeline_base base, struct error *err);
/* Runs forwards, and gives why it stopped, unless that was for a hit. */
bool timeline_scan(struct timeline_scan *scan, uint64_t until, enum timeline_cause *cause,
                   struct error *err);
