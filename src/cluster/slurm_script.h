/* What `--on slurm` asks of the cluster, and the batch script that each task runs for it. */
#pragma once

#include "judge/properties.h"
#include "run/record.h"

/* It owns its lists. */
struct slurm_request {
    uint64_t shards;
    uint64_t cpus;      /* for each task, or 0 for as many as Slurm gives it */
    const char *shared; /* a folder that the nodes can write to, or NULL for one in the home */
    struct string_list sbatch_options;
    struct string_list task_options; /* for `rewind slurm-task` */
};

void slurm_request_free(struct slurm_request *request);

/* Writes the script to the exchange, with the scripts of the properties. The tasks search around
 * `run`. The caller frees *path. */
bool slurm_script_write(char **path, const char *folder, const struct slurm_request *request,
                        const struct run_record *run, const struct properties *properties,
                        struct error *err);
