/* Divides a suite's tasks among shards. Every shard plans every task, and does only its own. */
#pragma once

#include "suite/task.h"

/* `list` has the struct task of a pass. Moves those that the shard is to do to its start, and
 * returns how many they are. */
size_t task_share_keep(struct buffer *list, struct shard shard, const struct test_catalog *catalog,
                       uint64_t pass);
