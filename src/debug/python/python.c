#include "debug/python/python.h"

#include "debug/python/mixed_stack.h"
#include "debug/python/runtime.h"

static void complete_stack(struct stack *stack) {
    const struct python *py = python_of(stack->process);
    uint64_t thread = python_find_thread(py, stack->task.user.fs_base);
    AUTO_BUFFER struct buffer calls = {0};
    bool more = python_thread_frames(py, thread, STACK_MAX_CALLS, &calls);
    python_mix_frames(stack, &calls);
    if (calls.size)
        stack->truncated = more;
}

const struct language python_language = {
    .name = "python",
    .attach = python_attach,
    .complete_stack = complete_stack,
};
