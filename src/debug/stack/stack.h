/* A thread's calls, with their functions and lines. Every text here comes from the guest's files,
 * and may hold any byte but NUL. */
#pragma once

#include "base/text.h"
#include "debug/stack/frame.h"
#include "debug/symbols/symbols.h"

enum { STACK_MAX_CALLS = 256 };

struct process;

/* When the frames that are `submitted` were on a thread's stack. A zeroed one is none. */
struct stack_origin {
    struct position position;
    uint32_t tid;
    char *callee; /* what the innermost of its own frames was calling, or NULL */
};

/* A lock that does not record who has it, as those of Go and Rust do not. */
struct ownerless_lock {
    uint64_t address;    /* of a word of 32 bits; or 0 */
    uint32_t taken_bits; /* of which one is set while it is taken */
};

/* A zeroed one is empty. */
struct stack {
    struct guest_task task;
    struct frame *frames; /* innermost first; there is at least one */
    size_t count, capacity;
    size_t own;     /* the index of the innermost frame of own code, or else 0 */
    bool truncated; /* at STACK_MAX_CALLS */
    struct process *process;
    char *name; /* that the thread has in its language, or NULL */
    /* What its language knows of its locks, in texts that are safe for a terminal. */
    char *waits_for;      /* "the monitor of Account@f0a1, held by thread 12 (refund)", or NULL */
    uint32_t awaited_tid; /* the thread that this names, or 0 */
    struct ownerless_lock awaited_lock;
    struct string_list holds;
    struct buffer states; /* a pointer to each frame's state */
    struct stack_origin origin;
};

#define AUTO_STACK CLEANUP(stack_free)

/* The user-mode stack of a thread, running or not; tid 0 is the one on the CPU. Its variables can
 * be read until the machine moves. The caller releases *out in any case. */
bool stack_read(struct stack *out, const struct view *view, uint32_t tid, struct error *err);

/* The same for one of guest_tasks(). The caller may have put other registers in it. */
bool stack_read_task(struct stack *out, const struct view *view, const struct guest_task *task,
                     struct error *err);

/* A thread's frames in the kernel, or the CPU's if `task` is NULL. In user mode there are none.
 * `debug_file` is NULL, or the host's copy of a kernel with its symbols. Unless that is this run's,
 * one is looked for by build ID, and it fails only if there is none. */
bool stack_read_kernel(struct stack *out, const struct view *view, const struct guest_task *task,
                       const char *debug_file, struct error *err);

void stack_free(struct stack *stack);

/* For a language. The new frame is at `index`, has the address and state of `host`, and owns the
 * texts that are put in it. The result is good until the stack changes again. */
struct frame *stack_insert_frame(struct stack *stack, size_t index, struct frame_state *host);
/* Its state stays. One frame must be left in the end. */
void stack_remove_frame(struct stack *stack, size_t index);
/* For a language's task: a stack with no frames yet, and a state that can be their host. The caller
 * inserts at least one, then calls stack_finish(), and releases *out in any case. */
bool stack_start_empty(struct stack *out, struct frame_state **host, const struct view *view,
                       const struct guest_task *task, struct error *err);
void stack_finish(struct stack *stack);

/* The name that the user knows the thread by. */
static inline const char *stack_thread_name(const struct stack *stack) {
    return stack->name ? stack->name : stack->task.name;
}

/* Whether it is of a thread that only keeps a language's runtime or test harness going. */
bool stack_is_runtime(const struct stack *stack);

/* Appends "take_job at /src/pool.c:34", or as much of that as is known, escaped for a terminal. */
void frame_describe(const struct frame *frame, struct buffer *out);
