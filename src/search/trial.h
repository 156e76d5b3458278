/* One run of a search: the unperturbed run's inputs, with other holds or one other thing varied. */
#pragma once

#include "judge/verdict.h"
#include "run/snapshot/branch.h"
#include "search/strategy/places.h"
#include "search/strategy/steering.h"

enum cause {
    CAUSE_SCHEDULE,
    CAUSE_SEED,
    CAUSE_DIRENTS,
    CAUSE_CLOCK,
    CAUSE_SPEED,
    CAUSE_IO,
    CAUSE_DISK,
    CAUSE_COUNT
};

/* What all the trials of a search share. */
struct trial_rules {
    const struct run_record *unperturbed;
    /* Whether a trial that does far more work than that is given a timeout of its own. */
    bool cut_off;
    /* For this many instructions the command has one thread, which in that time does not get to
     * the system call with this number. Trials that do not hold it before then start from there. */
    uint64_t solo_instructions, solo_calls;
    struct verdict_rules judging;
    /* If not NULL, trials are forks of the unperturbed run at this point, and have no solo. */
    const struct branch *branch;
};

/* Fills in the solo, from the unperturbed run's profile and stored trace. */
bool trial_rules_find_solo(struct trial_rules *rules, const struct machine_profile *profile,
                           const struct store *store, struct error *err);

/* What a run has shown of where holds are worth trying. A zeroed one is empty. */
struct clues {
    struct places places;
    struct sharing sharing;
};

void clues_free(struct clues *clues);

/* A zeroed one is empty. */
struct trial {
    enum cause cause; /* which says which of the next three it has */
    struct holds holds;
    uint64_t seed;
    struct abi_variation variation;
    uint64_t timeout_ns;                    /* or 0 for the unperturbed run's */
    struct course course;                   /* the holds that it leads to are added to `holds` */
    const struct scheduler_hook *passenger; /* holds nothing; it may be there if no course is */
    bool wants_places;
    uint64_t survey_accesses; /* how many to follow, or 0 for no survey */

    struct recording recording; /* always of a run that ended */
    struct verdict verdict;
    struct clues clues;
};

#define AUTO_TRIAL CLEANUP(trial_free)

/* Fills in the recording and the verdict, and the clues that it asks for. */
bool trial_run(struct trial *trial, const struct trial_rules *rules, struct runner *runner,
               struct error *err);
void trial_free(struct trial *trial);
