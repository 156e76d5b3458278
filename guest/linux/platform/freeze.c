// SPDX-License-Identifier: GPL-2.0
/* Stops the job for good, so that init can look at it: at a timeout, or in a throwaway fork. A
 * thread goes on only as far as the next place where it holds no lock. */
#include "platform.h"

#include <linux/gfp.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>

/* Memory that is kept from the job, so that it can be looked at even when it has used all the
 * rest. The blocks are never touched, so no snapshot has to hold them. */
enum {
    RESERVE_ORDER = 6,
    RESERVE_SHARE = 12,
    MAX_RESERVE_BLOCKS = SZ_16M >> (PAGE_SHIFT + RESERVE_ORDER),
};

bool rewind_frozen;
static unsigned long reserve[MAX_RESERVE_BLOCKS];

static int __init take_reserve(void) {
    unsigned long blocks = totalram_pages() / RESERVE_SHARE >> RESERVE_ORDER;

    for (int i = 0; i < MAX_RESERVE_BLOCKS && i < blocks; i++)
        reserve[i] = __get_free_pages(GFP_KERNEL, RESERVE_ORDER);
    return 0;
}
late_initcall(take_reserve);

/* This takes in the command before its first exec, when it has no number yet. */
static bool freezes(struct task_struct *task) {
    return !(task->flags & (PF_KTHREAD | PF_USER_WORKER)) && !is_global_init(task) &&
           !rewind_thread(task)->inspector;
}

void rewind_freeze_task(struct task_struct *task) {
    if (freezes(task))
        set_tsk_thread_flag(task, TIF_NOTIFY_RESUME);
}

/* Long system calls give up when SIGKILL is pending, so a write goes no further than it had got.
 * The thread stops before it could act on the signal. Half an exec would only leave a ruin. */
static void cut_short(struct task_struct *task) {
    if (task->in_execve || task->flags & PF_EXITING || __fatal_signal_pending(task))
        return;
    rewind_thread(task)->frozen.cut_short = true;
    sigaddset(&task->pending.signal, SIGKILL);
    set_tsk_thread_flag(task, TIF_SIGPENDING);
}

/* A thread that is held or paused stands for one that was preempted. */
static unsigned int shown_state(struct task_struct *task) {
    return READ_ONCE(task->__state) == (TASK_KILLABLE | TASK_NOLOAD) ? 0 : task_state_index(task);
}

static void note(struct task_struct *task) {
    struct rewind_thread *thread = rewind_thread(task);
    enum abi_thread_state state = rewind_thread_state(task);

    if (task == current && state == ABI_THREAD_RUNNABLE)
        state = ABI_THREAD_RUNNING;
    thread->frozen.state = state;
    thread->frozen.state_index = shown_state(task);
    thread->frozen.noted = true;
    if (!thread->held && (task_is_running(task) || READ_ONCE(task->__state) & TASK_UNINTERRUPTIBLE))
        cut_short(task);
    rewind_freeze_task(task);
}

void rewind_freeze(void) {
    struct task_struct *process, *task;

    if (rewind_frozen)
        return;
    rewind_frozen = true;
    scoped_guard(rcu) {
        for_each_process_thread(process, task) {
            if (freezes(task))
                note(task);
        }
    }
    for (int i = 0; i < MAX_RESERVE_BLOCKS; i++)
        free_pages(reserve[i], RESERVE_ORDER);
}

void rewind_freeze_self(void) {
    if (!freezes(current))
        return;
    for (;;) {
        set_current_state(TASK_IDLE);
        schedule();
    }
}

sigset_t rewind_pending_signals(struct task_struct *task) {
    sigset_t pending = task->pending.signal;

    if (rewind_thread(task)->frozen.cut_short)
        sigdelset(&pending, SIGKILL);
    return pending;
}

unsigned int rewind_task_state(struct task_struct *task) {
    const struct rewind_thread *thread = rewind_thread(task);

    return thread->frozen.noted && !task->exit_state ? thread->frozen.state_index
                                                     : shown_state(task);
}

/* Outside a frozen job the call ends the run, so it returns only in a fork, frozen by then. The
 * first shortage that is noticed there may date from before the reserve was given back. */
bool rewind_out_of_memory(const struct task_struct *victim) {
    static bool forgiven;

    if (rewind_frozen && freezes(current)) {
        cut_short(current);
        schedule_timeout_uninterruptible(1);
    } else if (rewind_frozen && !forgiven) {
        forgiven = true;
    } else {
        rewind_call(ABI_CALL_OUT_OF_MEMORY, .data = victim->comm, .size = strlen(victim->comm));
    }
    return true;
}
