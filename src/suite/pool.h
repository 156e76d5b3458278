/* Threads that do a suite's tasks, each with an executor of its own. Results come back in the order
 * of the tasks, so nothing that depends on them can tell how many threads there were. */
#pragma once

#include "suite/task.h"

struct pool;

struct pool_config {
    const struct run_context *context;
    const struct baseline *baseline;
    const struct suite_options *options;
    const atomic_bool *settled; /* as in task_context */
    size_t threads;
};

/* The caller releases *out with pool_destroy(), which accepts NULL. What `config` points to must
 * outlive it. */
bool pool_start(struct pool **out, const struct pool_config *config, struct error *err);
void pool_destroy(struct pool *pool);

/* Borrows the tasks until the next call. All the earlier ones must have been taken. */
void pool_give(struct pool *pool, const struct task *tasks, size_t count);
/* Whether the result of the oldest task not yet taken is ready within this time. */
bool pool_wait(struct pool *pool, uint64_t ns);
/* Takes that result, which the caller releases. It has what was found even if the task failed. */
bool pool_take(struct pool *pool, struct task_result *out, struct error *err);

/* Cancels the tasks and waits for the threads. The results of those that had begun can then be
 * taken, and this returns how many there are. */
size_t pool_stop(struct pool *pool);
