// SPDX-License-Identifier: GPL-2.0
/* Virtual time: a counter of nanoseconds, which the TSC also shows, and a one-shot timer. */
#include "platform.h"

#include <asm/clocksource.h>
#include <asm/tlbflush.h>
#include <asm/vgtod.h>
#include <asm/x86_init.h>
#include <linux/clockchips.h>
#include <linux/clocksource.h>
#include <linux/uaccess.h>

enum { ABOVE_THE_TSC = 499, MIN_TIMER_NS = 1000 };
#define MAX_TIMER_NS (600 * NSEC_PER_SEC)

static u64 read_clock(struct clocksource *source) {
    return rewind_clock_read();
}

static struct clocksource clock = {
    .name = "rewind",
    .rating = ABOVE_THE_TSC,
    .read = read_clock,
    .mask = CLOCKSOURCE_MASK(64),
    .flags = CLOCK_SOURCE_IS_CONTINUOUS,
};

static int arm_timer(unsigned long ns, struct clock_event_device *device) {
    rewind_call(ABI_CALL_TIMER, .arguments = {ns});
    return 0;
}

static int stop_timer(struct clock_event_device *device) {
    return arm_timer(ABI_NEVER, device);
}

static struct clock_event_device timer = {
    .name = "rewind",
    .features = CLOCK_EVT_FEAT_ONESHOT,
    .rating = ABOVE_THE_TSC,
    .set_next_event = arm_timer,
    .set_state_shutdown = stop_timer,
    .set_state_oneshot_stopped = stop_timer,
};

void rewind_clock_interrupt(void) {
    timer.event_handler(&timer);
}

/* The monitor can then watch for a program that reads a clock without a system call. */
static void __init publish_clocks(void) {
    BUILD_BUG_ON(VDSO_BASES != ABI_CLOCKS);
    for (unsigned int id = 0; id < ABI_CLOCKS; id++) {
        const struct vdso_data *data = &_vdso_data[BIT(id) & VDSO_RAW ? CS_RAW : CS_HRES_COARSE];

        if (BIT(id) & (VDSO_HRES | VDSO_COARSE | VDSO_RAW))
            rewind_mailbox->clock_addresses[id] = __pa_symbol(&data->basetime[id].sec);
    }
}

static void __init start_clock(void) {
    publish_clocks();
    if (rewind_steps_model) {
        cr4_set_bits(X86_CR4_TSD);
    } else {
        clock.vdso_clock_mode = VDSO_CLOCKMODE_TSC;
        vclocks_set_used(VDSO_CLOCKMODE_TSC);
    }
    clocksource_register_hz(&clock, NSEC_PER_SEC);
    timer.cpumask = cpumask_of(0);
    clockevents_config_and_register(&timer, NSEC_PER_SEC, MIN_TIMER_NS, MAX_TIMER_NS);
}

static unsigned long clock_khz(void) {
    return NSEC_PER_SEC / 1000;
}

/* The date comes with the job. */
static void get_wallclock(struct timespec64 *now) {
    *now = (struct timespec64){};
}

static int set_wallclock(const struct timespec64 *now) {
    return -ENODEV;
}

void __init rewind_clock_setup(void) {
    x86_init.timers.timer_init = start_clock;
    x86_init.timers.setup_percpu_clockev = x86_init_noop;
    x86_init.timers.wallclock_init = x86_init_noop;
    x86_platform.calibrate_cpu = clock_khz;
    x86_platform.calibrate_tsc = clock_khz;
    x86_platform.get_wallclock = get_wallclock;
    x86_platform.set_wallclock = set_wallclock;
}

/* Under `steps`, RDTSC and RDTSCP fault, and are completed here as a step. */
bool rewind_emulate_tsc(struct pt_regs *regs) {
    static const u8 plain[] = {0x0f, 0x31}, with_cpu[] = {0x0f, 0x01, 0xf9};
    u8 code[sizeof(with_cpu)] = {};
    u64 now;

    /* A program that asked for the fault with PR_SET_TSC gets it. */
    if (!rewind_steps_model || test_thread_flag(TIF_NOTSC))
        return false;
    if (copy_from_user(code, (const void __user *)regs->ip, sizeof(code)) == sizeof(code))
        return false;
    if (!memcmp(code, plain, sizeof(plain))) {
        regs->ip += sizeof(plain);
    } else if (!memcmp(code, with_cpu, sizeof(with_cpu))) {
        regs->ip += sizeof(with_cpu);
        regs->cx = 0;
    } else {
        return false;
    }
    now = rewind_clock_read();
    regs->ax = lower_32_bits(now);
    regs->dx = upper_32_bits(now);
    return true;
}
