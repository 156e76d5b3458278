// SPDX-License-Identifier: GPL-2.0
/* Calls to the monitor. */
#include "platform.h"

#include <asm/msr.h>
#include <linux/io.h>
#include <linux/irqflags.h>

static __always_inline void hand_off(enum abi_call call) {
    asm volatile("outl %0, %w1" : : "a"((u32)call), "d"(ABI_PORT) : "memory");
}

u64 rewind_send_request(enum abi_call call, const struct abi_request *request) {
    unsigned long flags;
    u64 answer;

    local_irq_save(flags);
    rewind_mailbox->request = *request;
    hand_off(call);
    answer = rewind_mailbox->answer;
    local_irq_restore(flags);
    if (unlikely(rewind_hardware_model) && READ_ONCE(rewind_mailbox->reasons) &&
        !irqs_disabled_flags(flags))
        hand_off(ABI_CALL_CLOCK);
    return answer;
}

u64 rewind_send(enum abi_call call, const struct rewind_message *message) {
    const struct task_struct *task = message->task ?: current;
    struct abi_request request = {
        .data = message->size ? __pa(message->data) : 0,
        .size = message->size,
        .thread = rewind_thread(task)->number,
    };

    memcpy(request.arguments, message->arguments, sizeof(request.arguments));
    if (request.thread) {
        request.pid = task->tgid;
        request.tid = task->pid;
    }
    return rewind_send_request(call, &request);
}

/* An interrupt in between can only make `now` later, so there is no need to keep one out. */
unsigned long long rewind_clock_read(void) {
    hand_off(ABI_CALL_CLOCK);
    return rewind_mailbox->now;
}

/* For the scheduler's clock, which is read too often to cost a step each time. */
unsigned long long rewind_clock_peek(void) {
    if (!rewind_steps_model)
        hand_off(ABI_CALL_CLOCK);
    return READ_ONCE(rewind_mailbox->now);
}
