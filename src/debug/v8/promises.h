/* Finds the async functions that are waiting for the code that is running. After its first `await`,
 * a function's callers are on no stack, and only its promise leads to them. */
#pragma once

#include "debug/v8/calls.h"

/* Appends a struct v8_call for each, innermost first. `roots` is what the thread's JavaScript code
 * has in its root register. */
void v8_awaiting_calls(const struct v8_heap *heap, uint64_t roots, struct buffer *out);
