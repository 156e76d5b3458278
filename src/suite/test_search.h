/* The search of `check`, for one test from a snapshot just before it. */
#pragma once

#include "suite/task.h"

/* A bit for each cause that the user wants varied and that could matter to the test. */
unsigned test_search_causes(const struct test_case *test, const struct suite_options *options);

/* Makes the task's trials of a fork, with these causes. The caller says which test *out is of. */
bool test_search_fork(struct flake *out, const struct task_context *context,
                      const struct task *task, const struct test_run *run, unsigned causes,
                      struct error *err);

/* Other causes also shift threads, and so can show a race. If holds give the same failure, this
 * replaces the flake with one that they explain. */
bool test_search_prefer_schedule(struct flake *flake, const struct task_context *context,
                                 struct error *err);

/* For TASK_SEARCH. */
bool test_search_run(const struct task_context *context, const struct task *task,
                     struct error *err);
