/* Joins the results of the shards of `check` into one report. */
#pragma once

#include "cluster/shard_set.h"

/* The shard whose failure the report leads with, or NULL if no run failed. */
const struct shard_result *merge_choose_failure(const struct shard_set *set);

/* The set has at least one result. Its `warn` is told of shards that are missing or had other
 * inputs. The caller releases *out. */
void merge_shards(struct check_report *out, const struct shard_set *set);
