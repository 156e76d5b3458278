/* Which tests use the same file or page of memory. Those that share one that few others use are the
 * likeliest to depend on each other. */
#pragma once

#include "base/buffer.h"
#include "base/u64_map.h"

#include <stdbool.h>

/* A zeroed one is empty. Its size is bounded, however many tests there are. */
struct shared_state {
    struct buffer resources;
    struct u64_map by_key; /* one more than the index */
};

struct test_pair {
    size_t first, second; /* the first changes what the second uses */
    bool shares_file;
};

/* `key` stands for a file or a page, and differs between groups. */
void shared_state_add(struct shared_state *state, uint64_t key, size_t test, bool changes,
                      bool is_file);
/* Appends at most `limit` different pairs, the likeliest first. */
void shared_state_list_pairs(const struct shared_state *state, size_t limit, struct buffer *out);
void shared_state_free(struct shared_state *state);
