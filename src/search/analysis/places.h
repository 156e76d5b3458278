/* Where in a run a hold is worth trying, judged from its profile.
 *
 * A stretch is what a thread does between two system calls. Processes meet in the kernel, so for
 * them only a stretch's edges matter. Threads also meet in memory, at any instruction inside it. */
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
    /* Equal for stretches that took the same way through the same code, in any run. */
    uint64_t behaviour;
    float start_share;                /* of the weight of its two edges */
    double running[PLACE_KIND_COUNT]; /* the weight of this stretch and all before it */
};

/* Only stretches during which another thread was alive, in order. A zeroed one is empty. */
struct places {
    struct string_list paths;
    struct weighted_segment *segments;
    size_t count;
    bool has_sleeps;  /* some thread asked to sleep */
    bool has_threads; /* some process has more than one */
};

void places_from_profile(struct places *out, const struct machine_profile *profile);
void places_free(struct places *places);

/* Stretches from `first` up to, but without, `end`. There is at least one. */
struct segment_range {
    size_t first, end;
};

/* Fills in the thread and place of *out, borrowing the path, and returns the stretch's index. */
size_t places_draw(const struct places *places, enum place_kind kind, struct segment_range range,
                   struct random *random, struct decision *out);

/* Finds something that another thread did shortly before the stretch at `index`, and fills in *out
 * with a place before that. Returns false if there is nothing. */
bool places_draw_earlier(const struct places *places, size_t index, struct random *random,
                         struct decision *out);

#define LONGEST_STALL_NS (60 * NS_PER_SECOND)
#define SHORT_SLEEP_NS (2 * NS_PER_MS)
#define INTERPRETER_SLICE_NS (6 * NS_PER_MS) /* a CPython thread asks for its turn after 5 */

/* A bound on a hold that is long enough for every other thread to do all that it has to. */
uint64_t longest_hold_ns(const struct run_record *unperturbed);

/* A bound on its sleeps. `has_sleeps` says whether any thread asked for one. */
uint64_t longest_sleep_ns(const struct run_record *unperturbed, bool has_sleeps);
