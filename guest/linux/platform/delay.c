// SPDX-License-Identifier: GPL-2.0
/* How long reads and writes may be delayed. Making a program miss a deadline is for --speed.
 *
 * All delays add to one debt, which an eighth of the time that passes pays off. So many short
 * ones do not add up to a long one either. */
#include "transfer.h"

#include <asm-generic/sections.h>
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>

enum {
    NEAR_NS = NSEC_PER_SEC,
    DEBT_NEAR_TIMEOUT_NS = 6 * NSEC_PER_MSEC,
    /* A program that watches the clock has a deadline but no timer. */
    LARGEST_DEBT_NS = 40 * NSEC_PER_MSEC,
    TIME_PER_PAYMENT = 8,
};

DECLARE_PER_CPU(struct hrtimer_cpu_base, hrtimer_bases);

static s64 debt_ns;
static u64 paid_until_ns;

static enum hrtimer_restart end_delay(struct hrtimer *timer) {
    wake_up_process(container_of(timer, struct hrtimer_sleeper, timer)->task);
    return HRTIMER_NORESTART;
}

void rewind_delay(u64 ns) {
    struct hrtimer_sleeper sleeper = {.task = current};

    hrtimer_init_on_stack(&sleeper.timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
    sleeper.timer.function = end_delay;
    set_current_state(TASK_KILLABLE | TASK_NOLOAD);
    hrtimer_start(&sleeper.timer, ns, HRTIMER_MODE_REL);
    schedule();
    hrtimer_cancel(&sleeper.timer);
    destroy_hrtimer_on_stack(&sleeper.timer);
}

/* A sleep's timer is on the sleeper's stack. */
static bool is_of_sleep(const struct hrtimer *timer) {
    struct task_struct *process, *task;

    guard(rcu)();
    for_each_process_thread(process, task) {
        if (rewind_thread(task)->sleeping &&
            (unsigned long)timer - (unsigned long)task->stack < THREAD_SIZE)
            return true;
    }
    return false;
}

/* The kernel's own timers are in its static data. */
static bool hrtimer_is_near(const struct hrtimer *except, bool counts_sleeps) {
    struct hrtimer_clock_base *bases = this_cpu_ptr(&hrtimer_bases)->clock_base;

    guard(irq)();
    for (int i = 0; i < HRTIMER_MAX_CLOCK_BASES; i++) {
        struct timerqueue_node *node = timerqueue_getnext(&bases[i].active);

        for (; node; node = timerqueue_iterate_next(node)) {
            const struct hrtimer *timer = container_of(node, struct hrtimer, node);

            if (is_kernel_core_data((unsigned long)node) || timer == except ||
                timer->function == end_delay)
                continue;
            if (hrtimer_expires_remaining(timer) > NEAR_NS)
                break;
            if (counts_sleeps || !is_of_sleep(timer))
                return true;
        }
    }
    return false;
}

/* A sleep counts, since a watchdog may be no more than that. So does any wait in jiffies, such as
 * a socket's timeout, whose length is not known here. */
bool rewind_timeout_is_near(const struct hrtimer *except) {
    struct task_struct *process, *task;

    if (hrtimer_is_near(except, true))
        return true;
    guard(rcu)();
    for_each_process_thread(process, task) {
        const struct rewind_thread *thread = rewind_thread(task);

        if (thread->timed_wait && thread->number && thread->number != ABI_WORKER_THREAD)
            return true;
    }
    return false;
}

bool rewind_only_sleeps_are_near(void) {
    return !hrtimer_is_near(NULL, false);
}

void rewind_count_delay(u64 ns, u64 now_ns) {
    debt_ns = max_t(s64, 0, debt_ns - (now_ns - paid_until_ns) / TIME_PER_PAYMENT) + ns;
    paid_until_ns = now_ns;
}

/* One delay gets half of what is left, so that a vain one leaves some for the next. */
bool rewind_may_delay(u64 waited_ns, u64 now_ns) {
    s64 owed_ns;

    rewind_count_delay(0, now_ns);
    owed_ns = debt_ns + 2 * waited_ns;
    return owed_ns < DEBT_NEAR_TIMEOUT_NS ||
           (owed_ns < LARGEST_DEBT_NS && !rewind_timeout_is_near(NULL));
}
