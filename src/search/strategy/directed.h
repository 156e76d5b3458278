/* Race-directed planning: it uses the survey's conflicts to choose either one hold that reverses a
 * conflict, or the points and scheduling policy with which to steer a trial. */
#pragma once

#include "base/text.h"
#include "search/trial/trial.h"

struct directed;

struct directed_config {
    uint64_t seed;
    uint64_t longest_hold_ns, longest_sleep_ns;
    const struct string_list
        *paths; /* of the unperturbed run's threads; must outlive the planner */
};

/* Takes over *sharing, which is the unperturbed run's. The caller releases the result with
 * directed_destroy(). */
struct directed *directed_create(const struct directed_config *config, struct sharing *sharing);
void directed_destroy(struct directed *planner);

/* Starts its random numbers afresh, and forgets nothing. */
void directed_reseed(struct directed *planner, uint64_t seed);

void directed_learn(struct directed *planner, const struct sharing *sharing);
const struct sharing *directed_knowledge(const struct directed *planner);

/* Each of these returns false, having planned nothing, if it has nothing to work with. */

/* One hold, which reverses a conflict of the unperturbed run. The likeliest come first. */
bool directed_plan_suspect(struct directed *planner, bool only_likely, struct trial *out);

/* Which of the points a trial steers at. */
enum selection {
    SELECT_ALL,
    SELECT_NEIGHBOURS, /* those near one in the code */
    SELECT_VARIABLES,  /* those that access a few shared variables */
    SELECT_CALLS,
    SELECT_ONE, /* for POLICY_GATHER and POLICY_CUT */
};

struct steering_method {
    enum selection selection;
    enum scheduling_policy policy;
    bool has_slow_threads;
};

bool directed_plan(struct directed *planner, struct steering_method method,
                   struct steering_config *steering);
/* Stalls threads inside locks, for interpreters whose global lock is handed over only when another
 * thread's wait for it times out. */
bool directed_plan_handovers(struct directed *planner, struct steering_config *steering);
/* Holds with a probability of one half at every point. With no points, the trial has no holds. */
void directed_plan_coin(struct directed *planner, struct steering_config *steering);
