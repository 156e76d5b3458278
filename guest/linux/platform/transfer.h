/* SPDX-License-Identifier: GPL-2.0 */
/* What the files that vary reads and writes share.
 *
 * None of them makes up a result. They delay a thread or a packet, or send a signal, and Linux's
 * own code then answers the call. So whatever a program has learnt, by any means, stays true. */
#pragma once

#include "platform.h"

#include <linux/time64.h>

enum { LONGEST_DELAY_STEP_NS = NSEC_PER_MSEC }; /* between two looks at the timeouts */

enum call_kind { CALL_OTHER, CALL_READ, CALL_WRITE, CALL_POLL, CALL_WAIT, CALL_EXIT };

struct io_call {
    enum call_kind kind;
    struct file *file; /* of a read or write */
    size_t size;       /* of a write, or SIZE_MAX if it is not in the registers */
    bool may_block;
};

extern unsigned int rewind_sleepers; /* threads in nanosleep(), or being slowed */

/* Sleeps, with a timer that is not taken for one of the job's. */
void rewind_delay(u64 ns);
/* Whether a delay that has lasted so long may go on. Each must be counted when it ends. */
bool rewind_may_delay(u64 waited_ns, u64 now_ns);
void rewind_count_delay(u64 ns, u64 now_ns);
bool rewind_only_sleeps_are_near(void);
bool rewind_timeout_is_near(const struct hrtimer *except);

/* Lets the other threads run until none can, until `file`, if there is one, has no unread bytes
 * left, or until it may be delayed no longer. */
void rewind_give_way(struct file *file);

/* For --speed: a write waits for a reader that sleeps before it reads the earlier ones. */
void rewind_outwait_sleep(const struct pt_regs *regs, int number);

/* Has a signal come during the call, if one could. */
void rewind_interrupt(const struct io_call *call);
void rewind_interrupt_after_call(bool slept);
/* Keeps a write back while a thread is waiting for a timer's signal to interrupt it. */
void rewind_await_tick(void);
/* Whether this process's exit would interrupt its parent's read. */
bool rewind_exit_interrupts_parent(void);

/* Returns the other end of a TCP connection, for sock_gen_put(), or NULL. */
struct sock *rewind_tcp_peer(const struct sock *socket);
bool rewind_tcp_has_unread(const struct sock *socket);
/* Around a send, of which only a first segment is then delivered. The first may decline. */
bool rewind_split_begin(struct file *file);
void rewind_split_end(struct file *file);
/* Around every system call of the job, to deliver the rest in time. */
void rewind_split_before_call(int number);
void rewind_split_after_call(void);
