/* One run of a search: the unperturbed run's inputs, with other holds or one other thing varied. */
#pragma once

#include "judge/verdict.h"
#include "run/snapshot/branch.h"
#include "search/analysis/places.h"
#include "search/trial/causes.h"
#include "search/trial/steering.h"

/* What all the trials of a search share. */
struct trial_rules {
    const struct run_record *unperturbed;
    /* Whether a trial that does far more work than that is given a timeout of its own. */
    bool cut_off;
    /* For this many instructions the command has one thread, which in that time does not get to
     * the system call with this number. Trials that do not hold it before then start from there. */
    uint64_t serial_instructions, serial_calls;
    struct verdict_rules judging;
    /* If not NULL, trials are forks of the unperturbed run at this point, and have no solo. */
    const struct branch *branch;
};

/* Fills in the solo, from the unperturbed run's profile and stored trace. */
bool trial_rules_find_serial_prefix(struct trial_rules *rules,
                                    const struct machine_profile *profile,
                                    const struct store *store, struct error *err);

/* What a run has shown of where holds are worth trying. A zeroed one is empty. */
struct run_analysis {
    struct places places;
    struct sharing sharing;
};

void run_analysis_free(struct run_analysis *analysis);

/* A zeroed one is empty. */
struct trial {
    enum cause cause;
    struct perturbation perturbation;
    uint64_t timeout_ns;             /* or 0 for the unperturbed run's */
    struct steering_config steering; /* the holds that it leads to are added to `holds` */
    const struct scheduler_hook
        *passive_hook; /* holds nothing; it may be there if no steering is */
    bool wants_places;
    uint64_t survey_accesses; /* how many to follow, or 0 for no survey */

    struct recording recording; /* always of a run that ended */
    struct verdict verdict;
    struct run_analysis analysis;
};

#define AUTO_TRIAL CLEANUP(trial_free)

/* Fills in the recording and the verdict, and the analysis that it asks for. */
bool trial_run(struct trial *trial, const struct trial_rules *rules, struct runner *runner,
               struct error *err);
void trial_free(struct trial *trial);

static inline char *cause_flag(const struct trial *trial) {
    return perturbation_flag(&trial->perturbation);
}

static inline char *cause_describe(const struct trial *trial) {
    return perturbation_describe(&trial->perturbation, trial->cause);
}
