/* Searches the schedules of a few tests from the start of their group: of tests that their runner
 * may run side by side, or of one test with fixtures that start threads. */
#pragma once

#include "suite/task.h"

/* For TASK_SIDE_BY_SIDE and TASK_FIXTURES. */
bool selection_search_run(const struct task_context *context, const struct task *task,
                          struct error *err);
