/* Runs the shards of a search as a Slurm job array, and collects their results. The unperturbed
 * run, or a suite's baseline, has been made here, and travels to the tasks as their input. */
#pragma once

#include "cluster/shard_set.h"
#include "cluster/slurm_script.h"

/* For telling the user what happens. */
struct dispatch_listener {
    __attribute__((format(printf, 1, 2))) void (*note)(const char *format, ...);
    /* A line that the next replaces, until progress_end() clears it. */
    __attribute__((format(printf, 1, 2))) void (*progress)(const char *format, ...);
    void (*progress_end)(void);
};

struct dispatch_config {
    const struct slurm_request *request;
    bool is_suite;
    bool ends_at_failure; /* one shard's failure cancels the others */
    const struct properties *properties;
    const struct run_record *unperturbed;
    const struct store *store;
    struct stop *stop;
    struct dispatch_listener listener;
};

/* Adds the shards' results to *set, and the runs that they name to the store. The set stays empty
 * only if the search is stopped. */
bool dispatch_shards(struct shard_set *set, const struct dispatch_config *config,
                     struct error *err);
