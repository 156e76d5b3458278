/* SPDX-License-Identifier: GPL-2.0 */
/* What the files that vary reads and writes share.
 *
 * None of them makes up a result. They delay a thread or a packet, or send a signal, and Linux's
 * own code then answers the call. So whatever a program has learnt, by any means, stays true. */
#pragma once

#include "platform.h"

enum call_kind { CALL_OTHER, CALL_READ, CALL_WRITE, CALL_POLL, CALL_WAIT, CALL_EXIT };

struct io_call {
    enum call_kind kind;
    struct file *file; /* of a read or write */
    size_t size;       /* of a write, or SIZE_MAX if it is not in the registers */
    bool may_block;
};

/* Lets the other threads run until none can, until `file`, if there is one, has no unread bytes
 * left, or until this thread has been patient enough. */
void rewind_give_way(struct file *file);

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
