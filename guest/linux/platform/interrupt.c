// SPDX-License-Identifier: GPL-2.0
/* Has signals come while a call waits, which gives EINTR or a short count.
 *
 * Most signals mean something: a child has ended, time is up, stop. None of those is made up or
 * sent early. The only one sent here is SIGWINCH, which the run's terminal, if it has one, can
 * send at any moment. */
#include "transfer.h"

#include <linux/poll.h>
#include <linux/posix-timers.h>
#include <linux/sched/signal.h>
#include <linux/tty.h>

enum {
    RESIZES_PER_THINNING = 8, /* each time a thread has had so many, they get rarer */
    LONGEST_TICK_WAIT_NS = 250 * NSEC_PER_MSEC,
    ALL_TICK_WAITS_NS = NSEC_PER_SEC,
};

static const struct hrtimer *tick; /* only to be compared, since it may be gone */
static u64 tick_ns;                /* writes wait until then */
static u32 tick_waiter;            /* the number of the thread that it is to interrupt */
static u64 tick_waits_ns;

/* SA_RESTART does not apply to poll() and its kin, nor to a write that has got under way. */
static bool interrupts(struct task_struct *task, int signal, enum call_kind kind) {
    const struct sigaction *action = &task->sighand->action[signal - 1].sa;

    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
           !sigismember(&task->blocked, signal) &&
           (kind == CALL_POLL || kind == CALL_WRITE || !(action->sa_flags & SA_RESTART));
}

/* Linux gives a process's signal to its main thread, if that will take it. */
static bool would_interrupt(int signal, enum call_kind kind) {
    struct task_struct *leader = current->group_leader;

    return interrupts(current, signal, kind) &&
           (current == leader || leader->exit_state || sigismember(&leader->blocked, signal));
}

bool rewind_exit_interrupts_parent(void) {
    guard(rcu)();
    return interrupts(rcu_dereference(current->real_parent), SIGCHLD, CALL_READ);
}

static bool is_likely_to_wait(const struct io_call *call) {
    __poll_t ready = (call->kind == CALL_WRITE ? EPOLLOUT : EPOLLIN) | EPOLLHUP | EPOLLERR;

    return !call->file || call->size > PAGE_SIZE || !(vfs_poll(call->file, NULL) & ready);
}

/* A terminal signals only its foreground group. One in another session is a program's own, which
 * nobody else resizes. */
static bool is_in_foreground(void) {
    const struct tty_struct *terminal = current->signal->tty;

    return terminal && terminal->ctrl.pgrp == task_pgrp(current) &&
           task_session_nr_ns(current, &init_pid_ns) == ABI_COMMAND_PID;
}

/* A thread gets to wait in peace between two, so that a loop gets on. */
static bool resize_terminal(enum call_kind kind) {
    struct rewind_thread *thread = rewind_thread(current);

    if (thread->interrupted || !would_interrupt(SIGWINCH, kind) || !is_in_foreground() ||
        rewind_draw(rewind_io_seed) % (1 + thread->resizes / RESIZES_PER_THINNING))
        return false;
    thread->interrupted = true;
    thread->resizes++;
    do_send_sig_info(SIGWINCH, SEND_SIG_PRIV, current, PIDTYPE_TGID);
    return true;
}

static s64 time_until(const struct hrtimer *timer) {
    return timer && hrtimer_is_queued((struct hrtimer *)timer) ? hrtimer_expires_remaining(timer)
                                                               : S64_MAX;
}

/* Of timers that repeat. One that does not is a deadline, and making a program miss that is for
 * --speed. */
static const struct hrtimer *next_tick(enum call_kind kind) {
    struct signal_struct *process = current->signal;
    const struct k_itimer *timer;
    const struct hrtimer *soonest = NULL;

    if (process->it_real_incr && would_interrupt(SIGALRM, kind))
        soonest = &process->real_timer;
    hlist_for_each_entry(timer, &process->posix_timers, list) {
        if (timer->it_interval && timer->it_sigev_notify == SIGEV_SIGNAL &&
            (timer->it_clock == CLOCK_REALTIME || timer->it_clock == CLOCK_MONOTONIC) &&
            would_interrupt(timer->sigq->info.si_signo, kind) &&
            time_until(&timer->it.real.timer) < time_until(soonest))
            soonest = &timer->it.real.timer;
    }
    return soonest;
}

/* The timer keeps its own time. It is the data that comes late. */
static void expect_tick(enum call_kind kind) {
    const struct hrtimer *timer = next_tick(kind);
    s64 wait_ns = time_until(timer);

    if (tick_waiter || wait_ns <= 0 || wait_ns > LONGEST_TICK_WAIT_NS)
        return;
    tick = timer;
    tick_waiter = rewind_thread(current)->number;
    tick_ns = ktime_get_ns() + wait_ns;
}

/* It is worth a long wait, unless that would use up someone's timeout. */
void rewind_await_tick(void) {
    bool waited = false;
    s64 wait_ns;

    while (tick_waiter && (wait_ns = tick_ns - ktime_get_ns()) > 0) {
        if (tick_waits_ns > ALL_TICK_WAITS_NS || fatal_signal_pending(current) ||
            rewind_timeout_is_near(tick))
            return;
        wait_ns = min_t(s64, wait_ns, LONGEST_DELAY_STEP_NS);
        tick_waits_ns += wait_ns;
        rewind_delay(wait_ns);
        waited = true;
    }
    if (waited)
        rewind_give_way(NULL);
}

void rewind_interrupt(const struct io_call *call) {
    if (!is_likely_to_wait(call) || resize_terminal(call->kind))
        return;
    if ((call->kind == CALL_READ || call->kind == CALL_POLL) &&
        !rewind_thread(current)->interrupted)
        expect_tick(call->kind);
}

void rewind_interrupt_after_call(bool slept) {
    struct rewind_thread *thread = rewind_thread(current);

    if (tick_waiter == thread->number) {
        tick_waiter = 0;
        thread->interrupted = task_sigpending(current);
    } else if (slept && !task_sigpending(current)) {
        thread->interrupted = false;
    }
}
