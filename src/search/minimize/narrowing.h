/* The state of a narrowing, and the one way in which it moves on: trying another list of holds. */
#pragma once

#include "search/trial.h"

struct narrowing {
    struct trial *best;
    const struct trial_rules *rules;
    struct runner *runner;
    const struct buffer *points; /* addresses at which threads conflict */
    uint64_t runs, spent;        /* the second in instructions, so that it ends alike everywhere */
    uint64_t all_runs;
    const struct verdict *hang; /* if not NULL, what a trial must match when given little time */
    bool failed;                /* and `err` says why */
    struct error *err;
};

/* Holds from before the branch are not the trial's, and are left out. */
const struct decision *narrowing_holds(const struct narrowing *narrowing);
size_t narrowing_count(const struct narrowing *narrowing);
struct holds narrowing_copy(const struct narrowing *narrowing);

bool narrowing_may_go_on(const struct narrowing *narrowing);
/* Allows a few more runs, however much has been spent. */
void narrowing_renew(struct narrowing *narrowing);
/* Takes over `holds`, and makes them the best if they fail alike. */
bool narrowing_attempt(struct narrowing *narrowing, struct holds holds);

/* rearrange.c. Looks for a shorter list with holds in other places. */
void narrowing_replace(struct narrowing *narrowing);
/* Moves each hold on for as long as the failure stays, which brings it to the line that matters. */
void narrowing_postpone(struct narrowing *narrowing);
