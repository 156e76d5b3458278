/* The goroutines of a Go program that are on no thread, and so in no thread's stack. */
#pragma once

#include "debug/stack/stack.h"

struct goroutine {
    uint64_t number;
    const char *state;  /* "runnable", or Go's reason for the wait, such as "chan receive" */
    struct stack stack; /* its task is the thread that was given */
};

typedef void goroutine_visitor(void *context, const struct goroutine *goroutine);

/* `thread` is any of the process's. Those that are in none of the program's own code are passed
 * over. There are none in another language, or without debug information. */
void goroutines_visit(const struct view *view, const struct stack *thread, goroutine_visitor *visit,
                      void *context);
