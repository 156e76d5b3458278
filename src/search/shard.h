/* Splitting one search among several processes that do not communicate. Every shard plans every
 * trial, and runs only its own. */
#pragma once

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
