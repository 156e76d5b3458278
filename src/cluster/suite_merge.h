/* Joins the results of the shards of `suite` into one report. */
#pragma once

#include "cluster/shard_set.h"

/* The set has at least one result, and they are of a suite. Its `warn` is told of shards that are
 * missing or had other inputs. The caller releases *out. */
void suite_merge(struct suite_report *out, const struct shard_set *set);
