/* Reads from a trace each thread's turns on the CPU, and its lifetime and totals. */
#pragma once

#include "trace/reader.h"
#include "trace/threads.h"

#define TURNS_NEVER UINT64_MAX

enum turn_end { TURN_PREEMPTED, TURN_BLOCKED, TURN_HELD, TURN_EXITED, TURN_UNFINISHED };

/* One period on the CPU, with what the kernel did there for the thread or in interrupts. */
struct turn {
    const struct thread *thread;
    uint64_t from_step, to_step;
    uint64_t instructions;
    enum turn_end end;
};

struct thread_life {
    uint64_t first_step, last_step; /* the second is TURNS_NEVER if it has not exited */
    int wait_status;
    uint64_t turns, instructions;
    bool holding; /* it has been told to hold, and has not left the CPU since */
};

/* A zeroed one is empty. `lives` has one for each of the table's threads. */
struct turns {
    struct thread_table table;
    struct thread_life *lives;
    size_t capacity;
};

#define AUTO_TURNS CLEANUP(turns_free)

typedef void turn_visitor(void *context, const struct turns *turns, const struct turn *turn);

/* Visits, whole, each turn that has a step within the query's, and counts those in *out. `end`
 * gives the step and instructions at which the run ended. The caller releases *out in any case. */
bool turns_read(struct turns *out, struct trace *trace, struct trace_query query,
                const struct event *end, turn_visitor *visit, void *context, struct error *err);
void turns_free(struct turns *turns);
const char *turn_end_name(enum turn_end end);
