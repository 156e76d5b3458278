/* Threads that run trials, each on a machine of its own. Trials come back in the order in which
 * they were given, so nothing that depends on them can tell how many threads there were. */
#pragma once

#include "search/trial/trial.h"

/* A process has address space for only a few more machines than this. */
enum { WORKERS_MAX_THREADS = 32, WORKERS_MAX_TRIALS = 128 };

struct workers;

struct workers_config {
    const struct trial_rules *rules;
    const struct run_context *context;
    size_t count; /* of threads, at most WORKERS_MAX_THREADS */
};

/* How many threads to have for this many jobs, or for 0 as many as fit. The process holds one
 * machine, which has made a run, and that tells how much memory each will take. */
size_t workers_count(uint64_t jobs);
size_t workers_that_fit(uint64_t cpus, uint64_t free_memory, uint64_t memory_of_one);

/* The caller owns *out. What `config` points to must outlive it. */
bool workers_start(struct workers **out, const struct workers_config *config, struct error *err);
/* Abandons the trials that have not been taken. Accepts NULL. */
void workers_destroy(struct workers *workers);

/* Takes over *trial. No more than WORKERS_MAX_TRIALS may be given and not yet taken. */
void workers_give(struct workers *workers, struct trial *trial);

/* Waits for the oldest trial not yet taken. If the context's stop is requested first, or
 * units_host_ns() reaches `deadline_ns`, it fails as stop_error() does. */
bool workers_take(struct workers *workers, uint64_t deadline_ns, struct trial *out,
                  struct error *err);
