/* The options that split a search over several machines, by hand or through Slurm. */
#pragma once

#include "cli/options/arguments.h"
#include "cluster/slurm_script.h"
#include "search/shard.h"

extern const struct option_group shard_options, slurm_options;

/* At most one of the two is set, and the other is zeroed. */
struct cluster_request {
    struct shard shard;
    struct slurm_request slurm;
};

/* Also checks that Slurm's programs and the shared folder are there, before any time is spent. It
 * leaves slurm.cpus to the caller, who releases out->slurm in any case. */
bool cluster_request_read(struct cluster_request *out, const struct arguments *arguments,
                          struct error *err);
