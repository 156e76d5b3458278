/* One machine that moves forwards and backwards over a recorded run. Going back is loading a
 * keyframe or a checkpoint and running on from there. Checkpoints are made in memory on the way,
 * closer together towards where it stops, so that the next step back is cheap.
 *
 * A time is a moment, as machine/moment.h defines it. Where moments are sparse, some
 * times before each step do not exist. */
#pragma once

#include "engine/probes.h"
#include "run/position.h"
#include "run/runner.h"

struct timeline;

#define AUTO_TIMELINE CLEANUP(timeline_close_at)

/* Starts at `position`. The caller owns *out, even after a failure; `record` and what `context`
 * points to must outlive it. */
bool timeline_open(struct timeline **out, const struct run_context *context,
                   const struct run_record *record, struct position position, struct error *err);
void timeline_close_at(struct timeline **timeline);

/* For looking, as with guest_open(). Its machine may be another one after a move. */
struct runner *timeline_runner(struct timeline *timeline);
const struct run_spec *timeline_spec(const struct timeline *timeline);

uint64_t timeline_now(const struct timeline *timeline);
struct position timeline_position(const struct timeline *timeline);
/* Stops short at the end of the run, and of a time that does not exist. */
bool timeline_go(struct timeline *timeline, uint64_t time, struct error *err);

enum timeline_cause {
    TIMELINE_BREAKPOINT,
    TIMELINE_WATCH,
    TIMELINE_EVENT,
    TIMELINE_LIMIT, /* nothing was found */
    TIMELINE_END,   /* nor here, and the run is over */
    TIMELINE_INTERRUPTED,
};

struct timeline_hit {
    enum timeline_cause cause;
    uint64_t time; /* before a breakpoint's instruction, and after a watch's or an event's */
    struct engine_watch_hit watch;
    struct event event; /* its data is there only for `accept` */
};

struct timeline_search {
    const uint64_t *breakpoints;
    size_t breakpoint_count;
    const struct engine_watch *watches;
    size_t watch_count;
    uint64_t event_kinds; /* a set of event_kind_bit() */
    /* Whether a hit counts; all do if this is NULL. The machine is at the hit, for looking only.
     * A search backwards offers them in no useful order, and some that it does not stop at. */
    bool (*accept)(void *context, const struct timeline_hit *hit);
    /* Asked every few milliseconds, unless it is NULL. */
    bool (*interrupted)(void *context);
    void *context;
};

/* Stops at the first hit after now, or at `until`, which may be ENGINE_NO_LIMIT. */
bool timeline_forward(struct timeline *timeline, const struct timeline_search *search,
                      uint64_t until, struct timeline_hit *out, struct error *err);

/* Stops at the last hit before now, or at `since`. At a watch the machine is left just before the
 * instruction, which may be the one that has only just been executed. A search only for writes to
 * physical memory passes over the intervals in which the keyframes show none. */
bool timeline_backward(struct timeline *timeline, const struct timeline_search *search,
                       uint64_t since, struct timeline_hit *out, struct error *err);

/* Must come before each change to the machine. From then on the timeline is a fork, which begins at
 * the latest change: no move goes back beyond timeline_start(), which is otherwise 0. */
void timeline_alter(struct timeline *timeline);
bool timeline_is_altered(const struct timeline *timeline);
uint64_t timeline_start(const struct timeline *timeline);
/* Where the recorded run was left, or else where it is now. */
struct position timeline_recorded_position(const struct timeline *timeline);
/* Undoes all changes, and goes back to there. */
bool timeline_restore(struct timeline *timeline, struct error *err);
