/* `check --on slurm`: the unperturbed run is made here, and the shards by a job array. */
#pragma once

#include "cli/check_search.h"
#include "cli/shard_set.h"

extern const struct option_group cluster_options;

/* Refuses what is wrong with those options, before any time is spent. */
bool check_slurm_prepare(const struct arguments *arguments, struct error *err);

/* For a search that was deferred. Adds the shards' results to *set, and the runs that they name to
 * the home. The set stays empty only if the search is stopped. */
bool check_slurm_run(struct shard_set *set, struct session *session, const struct check *check,
                     const struct arguments *arguments, struct error *err);
