/* Where in a run a hold is worth trying and how long it should be, judged from the run's profile
 * without any knowledge of shared memory.
 *
 * A segment is what a thread does between two system calls. Processes interact only through the
 * kernel, so for them only a segment's edges matter. Threads also share memory, so for them any
 * instruction inside it can. */
#pragma once

#include "base/random.h"
#include "base/text.h"
#include "base/units.h"
#include "machine/machine.h"
#include "run/record.h"

enum place_kind {
    PLACE_EDGE,   /* at a system call that others can notice, while they could run */
    PLACE_INSIDE, /* at any instruction, while they could run */
    PLACE_STALL,  /* at such a system call, even if the others are asleep */
    PLACE_START,  /* before a thread's first instruction */
    PLACE_KIND_COUNT,
};

struct weighted_segment {
    uint32_t thread; /* an index into the paths */
    uint64_t count, instructions;
    /* A coverage signature: equal for segments that took the same path through the same code, in
     * any run. */
    uint64_t behaviour;
    float start_share;                /* the part of its edges' weight that is on the first edge */
    double running[PLACE_KIND_COUNT]; /* cumulative weights, up to and including this segment */
};

/* Only segments during which another thread was alive, in order. A zeroed one is empty. */
struct places {
    struct string_list paths;
    struct weighted_segment *segments;
    size_t count;
    bool has_sleeps;  /* some thread asked to sleep */
    bool has_threads; /* some process has more than one */
};

void places_from_profile(struct places *out, const struct machine_profile *profile);
void places_free(struct places *places);

/* Segments from `first` up to, but without, `end`. There is at least one. */
struct segment_range {
    size_t first, end;
};

/* Fills in the thread and place of *out, borrowing the path, and returns the segment's index. */
size_t places_draw(const struct places *places, enum place_kind kind, struct segment_range range,
                   struct random *random, struct decision *out);

/* Finds something that another thread did shortly before the segment at `index`, and fills in *out
 * with a place before that. Returns false if there is nothing. */
bool places_draw_earlier(const struct places *places, size_t index, struct random *random,
                         struct decision *out);

#define LONGEST_STALL_NS (60 * NS_PER_SECOND)
#define SHORT_SLEEP_NS (2 * NS_PER_MS)
#define INTERPRETER_SLICE_NS (6 * NS_PER_MS) /* a CPython thread asks for the GIL after 5 ms */

/* A bound on a hold that leaves every other thread time to finish its work. */
uint64_t longest_hold_ns(const struct run_record *unperturbed);

/* A bound on the length of any sleep in the run. `has_sleeps` says whether a thread asked for
 * one. */
uint64_t longest_sleep_ns(const struct run_record *unperturbed, bool has_sleeps);
