/* Turns Ctrl-C and --wall-timeout into a request to stop. A thread waits for them, so there is no
 * signal handler, and it can end a process that is stuck writing to a reader that never reads. */
#pragma once

#include "run/stop.h"

/* A zeroed one has not been started. */
struct interrupt {
    struct stop *stop;
    uint64_t deadline_ns; /* by units_host_ns() */
    pthread_t thread;
    int signals, finished; /* descriptors */
    atomic_int signal;     /* the one that came, or 0 */
    atomic_bool timed_out;
    atomic_bool child_has_terminal; /* so Ctrl-C is meant for the child */
};

/* Call it before any other thread exists. `wall_timeout_ns` may be 0 for none. */
bool interrupt_start(struct interrupt *interrupt, struct stop *stop, uint64_t wall_timeout_ns,
                     struct error *err);

/* If a signal came, the process dies of it here, so that a calling script stops too. */
void interrupt_finish(struct interrupt *interrupt);
