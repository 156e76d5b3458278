/* The part of a run that others share with it: executed once, and kept as a snapshot that any
 * number of runners start from. Its events are stored once too, as the base of those runs' traces.
 */
#pragma once

#include "run/position.h"
#include "run/runner.h"

/* The branch is at the first moment that is past all of these, past the run's helpers, and, unless
 * a position is given, past its fork points. A zeroed one asks for nothing more. */
struct branch_choice {
    bool has_position;
    struct position position;
    const char *log;    /* an extended regular expression for a line of output, or NULL */
    const char *phase;  /* of a Nix builder, or NULL */
    bool prefers_tests; /* a builder's first phase that runs tests, if it has one */
};

/* A zeroed one is empty. */
struct branch {
    struct machine_position at;
    uint64_t virtual_ns;
    size_t holds; /* how many had been applied */
    bool ended;   /* the helpers failed, so there is nothing more to run */
    struct buffer snapshot;
    struct digest events;
    struct keyframer *keyframer; /* has a keyframe of it, or is NULL */
};

#define AUTO_BRANCH CLEANUP(branch_free)

/* Whether the branch would be anywhere but at the very start. */
bool branch_is_needed(const struct run_spec *spec, const struct branch_choice *choice);
bool branch_check_choice(const struct branch_choice *choice, struct error *err);

/* Fails if the command ends first. The caller releases *out in any case. */
bool branch_make(struct branch *out, struct runner *runner, const struct run_spec *spec,
                 const struct branch_choice *choice, struct error *err);
void branch_free(struct branch *branch);
