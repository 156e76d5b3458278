/* The results of one search's shards, as they come in. */
#pragma once

#include "cluster/shard_result.h"

/* It starts zeroed but for `warn`, and takes its count from the first result. */
struct shard_set {
    __attribute__((format(printf, 1, 2))) void (*warn)(const char *format, ...);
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

/* Warns of shards that are missing, or did not start from the same run. */
void shard_set_warn_of_gaps(const struct shard_set *set);

typedef bool shard_filter(const struct shard_result *result, const void *context);
/* These take no context. */
shard_filter shard_is_missing, shard_was_stopped;

struct shard_mask shard_set_select(const struct shard_set *set, shard_filter *chosen,
                                   const void *context);
/* shard_mask_describe() of those shards. */
size_t shard_set_name(struct buffer *out, const struct shard_set *set, shard_filter *chosen,
                      const void *context);
