/* Narrows a replay's difference down to an instruction.
 *
 * A recording holds nothing between its events and keyframes, so the instructions in between are
 * compared with a second execution, in which the translator optimises and caches differently. */
#pragma once

#include "run/playback.h"

struct bisection {
    struct machine_position at; /* just after the first instruction that is known to differ */
    uint64_t rip;               /* of that instruction */
    uint64_t same_until;        /* the machine is known to be right after so many instructions */
};

static inline bool bisection_is_exact(const struct bisection *bisection) {
    return bisection->same_until + 1 >= bisection->at.moment;
}

/* The playback has stopped at `difference`, and was the same at the keyframe `matched`, or at its
 * start if that is NULL. It is left anywhere. */
bool bisect(struct bisection *out, struct playback *playback, const struct keyframe *matched,
            const struct difference *difference, struct error *err);

/* An execution that can be sent on to any count of instructions. */
struct bisect_side {
    struct runner *runner;
    const struct run_spec *spec;
};

/* Takes two that are equal and at one count. Gives the first count up to `limit` at which their CPU
 * or memory differs, or 0 if they are equal at `limit`. */
bool bisect_pair(const struct bisect_side sides[2], uint64_t limit, uint64_t *first,
                 struct error *err);
