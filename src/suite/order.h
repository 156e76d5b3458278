/* Runs tests in other company than in the baseline: a whole group in another order, a test alone,
 * or a test after one other. Each run starts from a snapshot just before the group's first test. */
#pragma once

#include "suite/task.h"

/* For TASK_REORDER, TASK_ALONE and TASK_AFTER. */
bool order_run(const struct task_context *context, const struct task *task, struct error *err);
