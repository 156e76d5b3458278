/* Steps and continues one process along a timeline, as a debugger expects. The kernel and other
 * processes run in between unseen, so an instruction that is interrupted, or is a system call, is
 * still one step. */
#pragma once

#include "debug/guest/guest.h"
#include "debug/reverse/timeline.h"

struct motion {
    struct timeline *timeline;
    struct guest *guest;
    uint32_t pid;
    bool any_task;  /* probes on the kernel's addresses count whoever is running */
    uint64_t since; /* no move goes back further */

    struct buffer breakpoints; /* of addresses */
    struct buffer watches;     /* of virtual struct engine_watch */
    uint64_t quiet_signals;    /* bit N - 1 is set if signal N stops nothing */

    /* Either may be NULL. The second gets what the guest prints during moves forwards. */
    bool (*interrupted)(void *context);
    void (*output)(void *context, const uint8_t *data, size_t size);
    void *context;
};

enum halt_cause {
    HALT_STEPPED,
    HALT_BREAKPOINT,
    HALT_WATCH,
    HALT_SIGNAL,
    HALT_EXEC,
    HALT_EXIT,  /* the last thread is about to let go of the process */
    HALT_BEGIN, /* of the process, or of the thread that was stepped */
    HALT_END,   /* of the run */
    HALT_INTERRUPTED,
};

struct halt {
    enum halt_cause cause;
    uint32_t tid;     /* of the process, or 0 if it is about none of its threads */
    bool in_kernel;   /* for a probe on one of the kernel's addresses */
    int code;         /* a signal's number, or a wait status */
    unsigned kinds;   /* of a watch */
    uint64_t address; /* that was accessed */
};

bool motion_continue(struct motion *motion, bool backwards, struct halt *out, struct error *err);
/* By one of the thread's instructions in user mode. */
bool motion_step(struct motion *motion, uint32_t tid, bool backwards, struct halt *out,
                 struct error *err);
/* By one of the CPU's, whoever executes it. */
bool motion_step_cpu(struct motion *motion, bool backwards, struct halt *out, struct error *err);

/* These stay put if it is in user mode already. With `tid` 0, any thread of the process will do. */
bool motion_reach_user(struct motion *motion, uint32_t tid, bool backwards, struct halt *out,
                       struct error *err);
