/* What the trackers of compiled languages share. Their places are instructions. */
#pragma once

#include "debug/language/tracker.h"

/* What an instruction with a memory operand means to the search. It fits a map's value. */
union compiled_meaning {
    struct {
        int32_t distance; /* from it to its place */
        uint8_t ahead;    /* the same in instructions */
        uint8_t rank, use;
        bool is_known : 1, is_place : 1;
        bool may_resume : 1, may_create : 1, begins_wait : 1; /* Go's */
        bool is_harness : 1;                                  /* Rust's */
    };
    uint64_t bits;
};

struct compiled_call {
    uint64_t address, target; /* the second is 0 if it is indirect */
    uint8_t ahead;            /* in instructions */
};

/* The call that follows an instruction with no branch or access in between, or else zeros. The
 * instruction may be a call itself. */
struct compiled_call compiled_next_call(struct process *process, uint64_t rip);

/* An access to a stack says nothing of sharing, and is a poor place for a hold. A call is a good
 * one, but a tracker is not shown calls, so the last such access before it stands in for it.
 * Returns whether the instruction at `rip` goes through the stack pointer, or through the general
 * register `also` unless that is negative. If so it sets `is_place`, `distance` and `ahead`. */
bool compiled_is_private(struct process *process, uint64_t rip, int also,
                         union compiled_meaning *out);

static inline void compiled_explain(union compiled_meaning meaning, uint64_t rip,
                                    struct tracked_step *out) {
    out->site = meaning.is_place ? rip + (uint64_t)(int64_t)meaning.distance : 0;
    out->rank = meaning.rank;
    out->can_switch = meaning.is_place;
    out->ahead = meaning.ahead;
    out->use = meaning.use;
}
