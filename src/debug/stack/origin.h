/* Finds the call that a thread is working for. A thread of a pool has none of the program's code on
 * its stack, and the thread that gave it the work has long gone on. So this looks back in the run.
 */
#pragma once

#include "debug/stack/stack.h"

/* If the thread is in none of the program's own code but works for a request, this appends the
 * language's frames from when the request was made. It leaves the stack as it is if they cannot be
 * found. The stack must be of a stored run. */
void origin_add_to_stack(struct stack *stack);
