/* Chooses the thread and the step that a debugger shows when the user has not named them. */
#pragma once

#include "debug/reverse/timeline.h"
#include "debug/stack/stack.h"

/* The thread whose event this is, or else the one on the CPU, or else the one that ran last. At a
 * hang it is the likeliest culprit. With `pid` not 0, only that process's threads count. */
bool focus_thread(uint32_t *tid, const struct view *view, struct trace *trace, uint32_t pid,
                  struct error *err);

/* Where the process has no thread, as before the command starts or after it ends, this moves the
 * view's timeline to the nearest moment of its life, if it has one. Pid 0 is any process. */
bool focus_enter_life(const struct view *view, struct timeline *timeline, struct trace *trace,
                      uint32_t pid, struct error *err);

/* Reads a STEP for a debugger. A program that fails by exiting has often left its own code by then,
 * or is a shell that only passes a status on. So "failure" is then the exit, panic or message
 * before it that shows a line of the program's own, if there is one. */
bool focus_parse_step(struct position *out, const char *text, struct symbols *symbols,
                      struct trace *trace, const struct run_record *record, struct error *err);

/* The part of that which needs no machine. Unless it sets *is_exit, *out is the step that
 * focus_parse_step() gives for "failure". */
bool focus_failure_in_trace(struct position *out, bool *is_exit, struct trace *trace,
                            const struct run_record *record, struct error *err);

/* What the trace says of a thread at a position: its fatal signal, say, or what it waits for at a
 * hang. NULL if there is nothing. It is safe for a terminal, and the caller frees it. */
char *focus_explain(struct trace *trace, struct position position, uint32_t tid);
