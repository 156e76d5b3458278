/* What a language must say of its runtime, so that deadlock.h can see past the runtime's timers. In
 * any doubt it says no. */
#pragma once

#include "debug/stack/stack.h"

struct rest_rules {
    /* Whether the thread may be in this runtime. Every program that sleeps pays for this, so it
     * goes by the mappings and memory, and loads no object. */
    bool (*recognise)(struct process *process, const struct guest_task *task);
    /* Every thread of the job is blocked. Whether this one will let none of the program's code run,
     * not even at its timeout, unless another thread runs some first. */
    bool (*is_at_rest)(const struct stack *thread, bool has_timeout);
};
