/* Looks for a schedule, or another cause, under which a command ends differently. Unless time runs
 * out, the answer is a function of the config, whatever its number of jobs. */
#pragma once

#include "judge/verdict_counts.h"
#include "search/rotation.h"
#include "search/shard.h"
#include "search/strategy/strategy.h"

enum search_stage {
    SEARCH_SHARING,
    SEARCH_UNPERTURBED,
    SEARCH_TRIALS,
    SEARCH_NARROWING,
    SEARCH_REPLAYING
};

struct search_listener {
    void (*stage)(void *context, enum search_stage stage);
    /* Each run, in order, and whether it has been stored. Number 0 is the unperturbed one. */
    void (*run)(void *context, uint64_t number, enum cause cause, const struct run_record *record,
                bool is_kept);
    void *context;
};

struct search_config {
    const struct run_spec *spec;
    const struct properties *properties; /* or NULL */
    uint64_t seed;
    enum strategy_kind strategy;
    struct cause_limits causes;
    struct branch_choice from;
    struct shard shard;
    uint64_t budget_ns; /* real time for the trials, or 0 for no limit */
    uint64_t jobs;      /* or 0 for as many as fit */
    bool keeps_trials;  /* store even those that the result does not name */
    bool all;           /* go on after a run that differs */
    bool narrow;        /* drop the holds that do not matter */
    bool cut_off;       /* as in trial_rules */
    bool defers;        /* make only the unperturbed run, since the trials will be made elsewhere */
    struct search_listener listener;
};

enum search_end {
    SEARCH_COMPLETE,   /* it found a difference, or made every trial */
    SEARCH_NO_THREADS, /* only schedules were to vary, but no two threads were alive together */
    SEARCH_NO_TRIALS,  /* the config asks for none, or none of them falls to this shard */
    SEARCH_DECIDED,    /* the unperturbed run already breaks a property, or runs no test */
    SEARCH_DEFERRED,   /* as the config asks; there are trials to make */
    SEARCH_OUT_OF_BUDGET,
    SEARCH_STOPPED, /* by the context's stop; a difference may have been found, but not replayed */
};

/* Every run that it names is in the store. A zeroed one is empty. */
struct search_result {
    enum search_end end;
    struct recording unperturbed;
    struct verdict unperturbed_verdict;
    uint64_t runs; /* with the unperturbed one, and without narrowing */
    struct verdict_counts verdicts;

    bool found;
    uint64_t tried; /* runs up to and including the first that differed */
    struct trial different;
    size_t holds_before_narrowing;
    uint64_t narrowing_runs;
    struct error
        silence; /* if its code is set: a later run on KVM was given up, which was a stop */
};

#define AUTO_SEARCH_RESULT CLEANUP(search_result_free)

/* The caller releases *out, even after a failure. */
bool search_run(struct search_result *out, const struct run_context *context,
                const struct search_config *config, struct error *err);
void search_result_free(struct search_result *result);
