/* Decides, as a trial runs, which thread goes on at each of some points. */
#pragma once

#include "machine/hooks.h"
#include "search/analysis/sharing.h"

enum scheduling_policy {
    /* Partial order sampling: what a thread does next has a random priority, drawn again whenever
     * something that conflicts with it is done. */
    POLICY_PRIORITIES,
    /* Each thread goes next as often as it has arrivals left, which makes all orders as likely. */
    POLICY_UNIFORM,
    /* A few arrivals wait for everyone else. */
    POLICY_DELAYS,
    /* Every thread that comes to the first point waits there for everyone else. */
    POLICY_GATHER,
    /* One arrival at the first point waits for everyone else, and then one at any point. */
    POLICY_CUT,
    /* Every other arrival gives way, to any thread. */
    POLICY_COIN,
};

/* What a trial is told beforehand. A zeroed one has no points, and steers nothing. */
struct steering_config {
    enum scheduling_policy policy;
    uint64_t seed;
    struct buffer points;    /* of struct point */
    struct buffer addresses; /* if there are any, accesses to other memory are no points */
    /* By a thread's key, one more than its arrivals in a run. It has no entry for a stranger. */
    struct u64_map arrivals;
    uint64_t all_arrivals; /* of those threads */
    bool after_hold;       /* it starts once a decision has held a thread */
    uint64_t cut_after;    /* how many arrivals are let pass between the two holds of a cut */
    bool has_slow_threads; /* one in three is behind the others nearly always */

    uint64_t skipped;   /* how many arrivals are let pass first */
    uint64_t max_holds; /* for delays, how many to expect */
    uint64_t min_ns, max_ns;
};

void steering_config_free(struct steering_config *config);
/* A bound on how long its holds can keep other threads spinning. */
uint64_t steering_longest_spin_ns(const struct steering_config *config);

struct steering;

#define AUTO_STEERING CLEANUP(steering_destroy_at)

/* Borrows the config. */
struct steering *steering_create(const struct steering_config *config);
void steering_destroy_at(struct steering **steering);

/* For the run's schedule. */
const struct scheduler_hook *steering_hook(struct steering *steering);
