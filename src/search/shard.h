/* Splitting one search among several processes that do not communicate. Every shard plans every
 * trial, and runs only its own. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdint.h>

enum { SHARD_MAX_COUNT = 1000 };

/* A zeroed one is the whole search. */
struct shard {
    uint64_t index; /* from 1 */
    uint64_t count;
};

/* "I/N". */
bool shard_parse(struct shard *out, const char *text, struct error *err);

/* Each shard owns one of every `count` trials in a row, counted from 0. */
bool shard_owns(struct shard shard, uint64_t trial);

/* Some of a search's shards. Shard I is at I - 1. */
struct shard_mask {
    bool has[SHARD_MAX_COUNT];
};

/* Appends "shard 2" or "shards 1-3, 7", and returns how many they are. If there are none, it
 * appends nothing. */
size_t shard_mask_describe(struct buffer *out, const struct shard_mask *mask);
