/* Executing a stored run again, from its start or a keyframe, and holding each event against its
 * trace. Seeking, forking and replaying all rest on this. */
#pragma once

#include "run/difference.h"
#include "run/position.h"
#include "run/runner.h"

/* A zeroed one is closed. */
struct playback {
    const struct run_record *record;
    struct runner *runner;
    struct trace *trace;
    uint64_t next_event;
    struct keyframes keyframes; /* its own, and its ancestors' up to where it leaves them */
    struct machine_result result;
    struct difference difference; /* once there is one, it goes no further */
};

#define AUTO_PLAYBACK CLEANUP(playback_close)

/* Refuses a run of another identity. The caller closes *out, even after a failure. */
bool playback_open(struct playback *out, const struct run_context *context,
                   const struct run_record *record, struct error *err);
void playback_close(struct playback *playback);

bool playback_load_keyframes(struct playback *playback, struct error *err);
/* Removes them from the store too, for when they are damaged. */
void playback_drop_keyframes(struct playback *playback);
/* The last one that is known not to come after the position, or NULL. */
const struct keyframe *playback_keyframe_before(const struct playback *playback,
                                                struct position position);

/* Puts the machine at a keyframe, or at the run's start if that is NULL. */
bool playback_jump(struct playback *playback, const struct keyframe *keyframe, struct error *err);

/* These two go forwards, with `keyframer` if it is not NULL. A difference stops them early but is
 * no failure. The second refuses a position beyond the end. */
bool playback_run(struct playback *playback, struct run_limit limit, struct keyframer *keyframer,
                  struct error *err);
bool playback_reach(struct playback *playback, struct position position,
                    struct keyframer *keyframer, struct error *err);

/* Fails if the root is damaged. It is too large to check before every execution, so it is checked
 * after one goes wrong. */
bool playback_check_root(const struct playback *playback, struct error *err);

#define PLAYBACK_EMULATION_CAUSE                                                                   \
    "the program may depend on the real CPU, through RDRAND, RCPPS or an instruction that CPUID "  \
    "does not offer; --engine soft records runs that cannot"

/* Fails, saying what to make of a difference at this step. */
bool playback_explain(const struct playback *playback, uint64_t step, struct error *err);
