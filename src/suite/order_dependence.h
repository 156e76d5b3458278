/* Works out why a test has ended otherwise in another order. A victim passes alone and fails after
 * its polluters. A brittle test fails alone, and passes after its prerequisites. Either set is made
 * as small as delta debugging can. */
#pragma once

#include "suite/task.h"

/* The test of the log's ending at `index` has ended otherwise than in the baseline, in a run with
 * this selection. `suspects` is a list of size_t that is tried first, and is replaced by the
 * answer, since one polluter often has many victims. */
bool order_dependence_explain(const struct task_context *context, const struct test_log *log,
                              size_t index, const struct selection *selection,
                              struct buffer *suspects, struct error *err);
