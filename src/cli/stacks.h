/* Where a run that has just been recorded crashed or hung. */
#pragma once

#include "cli/session.h"

/* Prints on standard error the crashed thread's stack, or every thread's after a hang, and nothing
 * for any other outcome. `at_end` is NULL, or has its machine where the run ended. The run is
 * already kept, so a failure is only a warning. */
void stacks_print_failure(const struct run_context *context, const struct run_record *record,
                          struct runner *at_end);
