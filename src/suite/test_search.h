/* The search of `check`, for one test from a snapshot just before it, or for a few tests that their
 * runner may run side by side. */
#pragma once

#include "suite/task.h"

/* A bit for each cause that the user wants varied and that could matter to the test. */
unsigned test_search_causes(const struct test_case *test, const struct suite_options *options);

/* For TASK_SEARCH and TASK_SIDE_BY_SIDE. */
bool test_search_run(const struct task_context *context, const struct task *task,
                     struct error *err);
