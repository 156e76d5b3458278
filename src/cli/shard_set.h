/* The results of one search's shards, as they come in. */
#pragma once

#include "cli/shard_result.h"

/* A zeroed one is empty, and takes its count from the first result. */
struct shard_set {
    size_t count;
    struct shard_result *items; /* shard I is at I - 1, and is empty if it is missing */
};

#define AUTO_SHARD_SET CLEANUP(shard_set_free)

/* Takes over *result, unless it is of another search or contradicts one that is there. Warns of
 * one that adds nothing. */
bool shard_set_add(struct shard_set *set, struct shard_result *result, struct error *err);
void shard_set_free(struct shard_set *set);

/* The one with the lowest number, or NULL. */
const struct shard_result *shard_set_first(const struct shard_set *set);

/* Warns of shards that did not start from the same run. */
void shard_set_warn_of_inputs(const struct shard_set *set);

/* Appends "shard 2" or "shards 1-3, 7", for the set's shards that are `chosen`, and returns how
 * many they are. If none is, it appends nothing. */
size_t shard_set_name(struct buffer *out, const struct shard_set *set,
                      bool chosen(const struct shard_result *, const void *), const void *context);
