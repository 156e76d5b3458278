/* Where a run that has just been recorded crashed or hung. */
#pragma once

#include "report/stack/waits.h"

/* Appends the crashed thread's stack, or every thread's after a hang, and nothing for any other
 * outcome. `at_end` is NULL, or has its machine where the run ended. If getting there would mean
 * executing a long run again, it only sets *too_slow. After a hang it also fills in *waits, which
 * starts zeroed. */
bool failure_stack_text(struct buffer *out, struct wait_list *waits, bool *too_slow,
                        const struct run_context *context, const struct run_record *record,
                        struct runner *at_end, struct error *err);
