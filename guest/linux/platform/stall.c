// SPDX-License-Identifier: GPL-2.0
/* Whether anything will ever wake the job again, and where its threads are. */
#include "platform.h"

#include <asm-generic/sections.h>
#include <asm/syscall.h>
#include <linux/hrtimer.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <net/tcp.h>

/* A sender probes a closed window for ever. The first probes may still find it open. */
enum { HOPEFUL_PROBES = 3 };

DECLARE_PER_CPU(struct hrtimer_cpu_base, hrtimer_bases);

void rewind_set_timed_wait(bool timed) {
    rewind_thread(current)->timed_wait = timed;
}

/* The kernel's own timers, such as the tick, are in its static data. Those of sleeps, timerfds,
 * POSIX timers and io_uring are on the heap or a stack, whoever they will wake. */
static bool job_has_hrtimer(void) {
    struct hrtimer_clock_base *bases = this_cpu_ptr(&hrtimer_bases)->clock_base;

    guard(irq)();
    for (int i = 0; i < HRTIMER_MAX_CLOCK_BASES; i++) {
        struct timerqueue_node *node = timerqueue_getnext(&bases[i].active);

        for (; node; node = timerqueue_iterate_next(node)) {
            if (!is_kernel_core_data((unsigned long)node))
                return true;
        }
    }
    return false;
}

static bool socket_has_timer(const struct sock *socket) {
    const struct inet_connection_sock *connection = inet_csk(socket);

    if (!sk_fullsock(socket))
        return socket->sk_state == TCP_NEW_SYN_RECV;
    if (connection->icsk_ack.pending & ICSK_ACK_TIMER)
        return true;
    if (sock_flag(socket, SOCK_KEEPOPEN) && timer_pending(&socket->sk_timer))
        return true;
    if (connection->icsk_pending == ICSK_TIME_PROBE0)
        return connection->icsk_backoff < HOPEFUL_PROBES || connection->icsk_user_timeout ||
               sock_flag(socket, SOCK_DEAD);
    return connection->icsk_pending;
}

static bool tcp_has_timer(void) {
    const struct hlist_nulls_node *node;
    const struct sock *socket;
    bool found = false;

    local_bh_disable();
    for (unsigned int i = 0; i <= tcp_hashinfo.ehash_mask && !found; i++) {
        sk_nulls_for_each(socket, node, &tcp_hashinfo.ehash[i].chain) found |=
            socket_has_timer(socket);
    }
    local_bh_enable();
    return found;
}

enum abi_stall rewind_stall(void) {
    enum abi_stall stall = ABI_STALL_STUCK;
    struct task_struct *process, *task;

    if (rewind_command_is_stuck())
        return ABI_STALL_COMMAND;
    if (job_has_hrtimer() || rewind_input_is_awaited())
        return ABI_STALL_WAKEABLE;
    scoped_guard(rcu) {
        for_each_process_thread(process, task) {
            const struct rewind_thread *thread = rewind_thread(task);

            if (!thread->number || task->exit_state)
                continue;
            /* An idle io_uring worker wakes every few seconds, only to sleep again. */
            if (task_is_running(task) || thread->held ||
                (thread->timed_wait && thread->number != ABI_WORKER_THREAD))
                return ABI_STALL_WAKEABLE;
            if (task_state_index(task) == fls(TASK_UNINTERRUPTIBLE))
                stall = ABI_STALL_IN_KERNEL;
        }
    }
    return tcp_has_timer() ? ABI_STALL_WAKEABLE : stall;
}

enum abi_thread_state rewind_thread_state(struct task_struct *task) {
    if (task->exit_state)
        return ABI_THREAD_ZOMBIE;
    if (rewind_thread(task)->frozen.noted)
        return rewind_thread(task)->frozen.state;
    if (rewind_thread(task)->held)
        return ABI_THREAD_HELD;
    if (task_is_traced(task))
        return ABI_THREAD_TRACED;
    if (task_is_stopped(task))
        return ABI_THREAD_STOPPED;
    return task_is_running(task) ? ABI_THREAD_RUNNABLE : ABI_THREAD_BLOCKED;
}

int rewind_next_thread(struct abi_thread *thread) {
    static struct pt_regs no_registers = {.orig_ax = -1};
    struct pid *pid;

    guard(rcu)();
    for (int tid = thread->tid; (pid = find_ge_pid(tid + 1, &init_pid_ns));) {
        struct task_struct *task = pid_task(pid, PIDTYPE_PID);
        struct pt_regs *regs;

        tid = pid_nr(pid);
        if (!task || !rewind_in_job(task) || task->flags & PF_USER_WORKER)
            continue;
        /* A zombie's stack, and its registers with it, may be gone. */
        regs = task->exit_state ? &no_registers : task_pt_regs(task);
        *thread = (struct abi_thread){
            .pid = task->tgid,
            .tid = tid,
            .parent_pid = task_tgid_nr(rcu_dereference(task->real_parent)),
            .uid = __kuid_val(task_euid(task)),
            .state = rewind_thread_state(task),
            .system_call = syscall_get_nr(task, regs),
            .rip = regs->ip,
        };
        syscall_get_arguments(task, regs, (unsigned long *)thread->arguments);
        strscpy_pad(thread->name, task->comm);
        return 0;
    }
    return -ESRCH;
}
