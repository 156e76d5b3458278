/* Sees a deadlock in a job that never looks idle to the kernel, because a runtime's housekeeping
 * keeps timers armed. docs/internals/guest.md says how a run then ends. */
#pragma once

#include "debug/stack/stack.h"
#include "run/runner.h"

/* What a language must say for that. In any doubt it says no. */
struct rest_rules {
    /* Whether the thread may be in this runtime. Every program that sleeps pays for this, so it
     * goes by the mappings and memory, and loads no object. */
    bool (*recognise)(struct process *process, const struct guest_task *task);
    /* Every thread of the job is blocked. Whether this one will let none of the program's code run,
     * not even at its timeout, unless another thread runs some first. */
    bool (*is_at_rest)(const struct stack *thread, bool has_timeout);
};

extern const struct deadlock_finder language_deadlock_finder;
