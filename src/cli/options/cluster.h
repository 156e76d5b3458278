/* The options of `check --on slurm`. */
#pragma once

#include "cli/options/arguments.h"
#include "cluster/slurm_script.h"

extern const struct option_group cluster_options;

/* Refuses what is wrong with them, before any time is spent. Without --on, *out stays zeroed. It
 * leaves `cpus` to the caller, who releases *out in any case. */
bool cluster_read(struct slurm_request *out, const struct arguments *arguments, struct error *err);
