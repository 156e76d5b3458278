/* Sees a Slurm job array through, until each task has left its result in the exchange or is given
 * up. A task that ends without one is submitted again. */
#pragma once

#include "cluster/slurm.h"

enum { ARRAY_ATTEMPTS = 3 };

struct array_counts {
    size_t waiting, running, done, lost;
};

/* Tasks are numbered from 1. */
struct array_listener {
    /* The task's result is there. Failing makes that attempt count as lost, unless the error has a
     * code and so is this machine's. Setting *enough cancels the other tasks. */
    bool (*result)(void *context, uint64_t task, bool *enough, struct error *err);
    /* An attempt has ended without a result, as `why` says. */
    void (*loss)(void *context, uint64_t task, const char *why, bool is_retried);
    void (*note)(void *context, const char *text);
    void (*progress)(void *context, struct array_counts counts);
    void *context;
};

struct array_config {
    const char *folder; /* the exchange */
    const char *script;
    size_t count;
    const struct string_list *options; /* for sbatch */
    struct stop *stop;
    struct array_listener listener;
};

/* A request to stop is a failure, as for stop_error(). However it ends, it cancels what is left
 * and gives the listener every result that there is. */
bool array_run(const struct array_config *config, struct error *err);
