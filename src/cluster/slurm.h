/* Asking Slurm to run, list and cancel jobs, through its own programs. */
#pragma once

#include "base/text.h"
#include "run/stop.h"

/* The jobs of one command. The caller fills in the first three fields and zeroes the last. */
struct slurm {
    const char *name;                  /* of each of them, and of no other job */
    const struct string_list *options; /* more for sbatch */
    struct stop *stop;
    char *cluster; /* the option that names it, if sbatch chose another than this machine's */
};

enum { SLURM_WORD_SIZE = 64 };

struct slurm_task {
    uint64_t job;
    uint64_t index;               /* or 0 for all that were ended before they began */
    char state[SLURM_WORD_SIZE];  /* "RUNNING", "NODE_FAIL" and so on */
    char reason[SLURM_WORD_SIZE]; /* for which it is pending */
};

bool slurm_check_programs(struct error *err);

/* `indices` are as for --array. After a failure there may be a job all the same. */
bool slurm_submit(struct slurm *slurm, const char *script, const char *indices, uint64_t *job,
                  struct error *err);
/* Appends a slurm_task for each that Slurm remembers. It forgets some minutes after their end. */
bool slurm_list(const struct slurm *slurm, struct buffer *tasks, struct error *err);
/* Unlike those two, it does not give up at a request to stop. */
bool slurm_cancel(const struct slurm *slurm, struct error *err);

bool slurm_has_ended(const char *state);
void slurm_free(struct slurm *slurm);
