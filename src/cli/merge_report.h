/* One report from the results of a search's shards. */
#pragma once

#include "cli/shard_set.h"

/* The shard whose failure the report leads with, or NULL if no run failed. */
const struct shard_result *merge_choose_failure(const struct shard_set *set);

/* Prints it and writes its files as the arguments ask, and sets the exit status as `check` does.
 * The set has at least one result. */
bool merge_report(const struct shard_set *set, const struct arguments *arguments, int *status,
                  struct error *err);
