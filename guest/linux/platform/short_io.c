// SPDX-License-Identifier: GPL-2.0
/* Brings about short reads and writes by changing when the two ends of a stream get to run. */
#include "transfer.h"

#include <asm/syscall.h>
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/pipe_fs_i.h>
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>
#include <linux/tty.h>
#include <net/af_unix.h>
#include <net/inet_hashtables.h>
#include <uapi/linux/wait.h>

/* A seed's remainder chooses who lags. If readers do, writes pile up. */
enum { READERS_LAG, WRITERS_LAG, WRITERS_OUTWAIT_SLEEPS, LAGS };

enum { FIRST_PAUSE_NS = 20 * NSEC_PER_USEC, ALL_OUTWAITING_NS = 250 * NSEC_PER_MSEC };

static struct sock *stream_socket(struct file *file) {
    struct socket *socket = sock_from_file(file);

    return socket && socket->type == SOCK_STREAM ? socket->sk : NULL;
}

static bool is_terminal(const struct file *file) {
    unsigned int major = imajor(file_inode(file));

    return S_ISCHR(file_inode(file)->i_mode) &&
           (major == TTYAUX_MAJOR || major == UNIX98_PTY_SLAVE_MAJOR);
}

static bool is_stream(struct file *file) {
    return get_pipe_info(file, false) || stream_socket(file) || is_terminal(file);
}

/* Of a stream's writing end. A terminal's bytes may be in any of several buffers. */
static bool has_unread(struct file *file) {
    struct pipe_inode_info *pipe = get_pipe_info(file, false);
    struct sock *socket = stream_socket(file);

    if (pipe)
        return !pipe_empty(pipe->head, pipe->tail);
    if (socket)
        return sk_is_tcp(socket) ? rewind_tcp_has_unread(socket) : sk_wmem_alloc_get(socket);
    return true;
}

/* A nap is no way to wait for a writer. */
static bool others_go_on(bool for_reader) {
    return nr_running() > 1 ||
           (for_reader && rewind_sleepers && rewind_io_seed % LAGS == WRITERS_OUTWAIT_SLEEPS);
}

void rewind_give_way(struct file *file) {
    u64 began_ns = ktime_get_ns(), now_ns = began_ns;
    u64 pause_ns = FIRST_PAUSE_NS + rewind_draw(rewind_io_seed) % FIRST_PAUSE_NS;

    while (others_go_on(file) && !fatal_signal_pending(current) && (!file || has_unread(file)) &&
           rewind_may_delay(now_ns - began_ns, now_ns)) {
        rewind_delay(pause_ns);
        pause_ns = min_t(u64, 2 * pause_ns, LONGEST_DELAY_STEP_NS);
        now_ns = ktime_get_ns();
    }
    rewind_count_delay(now_ns - began_ns, now_ns);
}

void rewind_between_pieces(struct file *file) {
    if (rewind_thread(current)->lagging)
        rewind_give_way(file);
}

static int is_file_of(const void *socket, struct file *file, unsigned int descriptor) {
    return sock_from_file(file) == socket;
}

static bool is_held_by_service(const struct socket *socket) {
    struct task_struct *process;

    guard(rcu)();
    for_each_process(process) {
        if (rewind_in_job(process) && !rewind_thread(process)->of_command &&
            iterate_fd(process->files, 0, is_file_of, socket))
            return true;
    }
    return false;
}

/* It is the reader who sees the difference, so a service's answer to the command lags too. A
 * reader with a low-water mark has asked not to see pieces. */
static bool may_lag(struct file *file) {
    struct sock *socket = stream_socket(file);
    const struct socket *reader = NULL;

    if (socket && sk_is_tcp(socket)) {
        struct sock *peer = rewind_tcp_peer(socket);

        if (peer) {
            reader = peer->sk_socket;
            sock_gen_put(peer);
        }
    } else if (socket && socket->sk_family == AF_UNIX && unix_sk(socket)->peer) {
        reader = unix_sk(socket)->peer->sk_socket;
    }
    if (!reader)
        return rewind_thread(current)->of_command;
    return reader->sk->sk_rcvlowat <= 1 && !is_held_by_service(reader);
}

static struct io_call describe(const struct pt_regs *regs, int number) {
    switch (number) {
    case __NR_read:
    case __NR_readv:
    case __NR_accept:
    case __NR_accept4:
        return (struct io_call){CALL_READ, .may_block = true};
    case __NR_recvfrom:
    case __NR_recvmmsg:
        return (struct io_call){CALL_READ, .may_block = !(regs->r10 & MSG_DONTWAIT)};
    case __NR_recvmsg:
        return (struct io_call){CALL_READ, .may_block = !(regs->dx & MSG_DONTWAIT)};
    case __NR_write:
        return (struct io_call){CALL_WRITE, .size = regs->dx, .may_block = true};
    case __NR_sendto:
        return (struct io_call){CALL_WRITE, .size = regs->dx,
                                .may_block = !(regs->r10 & MSG_DONTWAIT)};
    case __NR_writev:
    case __NR_sendfile:
        return (struct io_call){CALL_WRITE, .size = SIZE_MAX, .may_block = true};
    case __NR_sendmsg:
        return (struct io_call){CALL_WRITE, .size = SIZE_MAX,
                                .may_block = !(regs->dx & MSG_DONTWAIT)};
    case __NR_poll:
    case __NR_ppoll:
    case __NR_select:
    case __NR_pselect6:
    case __NR_epoll_wait:
    case __NR_epoll_pwait:
    case __NR_epoll_pwait2:
        return (struct io_call){CALL_POLL, .may_block = true};
    case __NR_wait4:
        return (struct io_call){CALL_WAIT, .may_block = !(regs->dx & WNOHANG)};
    case __NR_waitid:
        return (struct io_call){CALL_WAIT, .may_block = !(regs->r10 & WNOHANG)};
    case __NR_exit_group:
        return (struct io_call){CALL_EXIT};
    default:
        return (struct io_call){CALL_OTHER};
    }
}

/* Returns false if nothing about the file could make a transfer short or interrupt it. */
static bool take_file(struct io_call *call, unsigned int descriptor) {
    struct file *file = fget(descriptor);
    struct pipe_inode_info *pipe;

    if (!file)
        return false;
    pipe = get_pipe_info(file, false);
    if (!(is_stream(file) || sock_from_file(file)) || (pipe && rewind_is_output(pipe))) {
        fput(file);
        return false;
    }
    call->file = file;
    call->may_block &= !(file->f_flags & O_NONBLOCK);
    return true;
}

/* Returns whether the rest of this write is to lag as well. */
static bool lag(const struct io_call *call) {
    bool readers_lag = rewind_io_seed % LAGS == READERS_LAG;

    if (call->kind == CALL_WRITE && !readers_lag && is_stream(call->file) && may_lag(call->file)) {
        /* A sibling's exit may then come first. */
        rewind_give_way(rewind_exit_interrupts_parent() ? NULL : call->file);
        return true;
    }
    if (rewind_thread(current)->of_command &&
        (call->kind == CALL_READ ? readers_lag && is_stream(call->file)
                                 : call->kind == CALL_EXIT && rewind_exit_interrupts_parent()))
        rewind_give_way(NULL);
    return false;
}

static long make_varied(const struct io_call *call, const struct pt_regs *regs, int number) {
    static const char *const names[] = {[CALL_READ] = "read",
                                        [CALL_WRITE] = "write",
                                        [CALL_POLL] = "poll",
                                        [CALL_WAIT] = "wait",
                                        [CALL_EXIT] = "exit"};
    struct rewind_thread *thread = rewind_thread(current);
    bool split;
    long result;

    rewind_note_varied_call(names[call->kind]);
    thread->lagging = lag(call);
    split = thread->lagging && rewind_split_begin(call->file);
    if (thread->of_command && call->may_block)
        rewind_interrupt(call);
    result = x64_sys_call(regs, number);
    thread->lagging = false;
    if (split)
        rewind_split_end(call->file);
    return result;
}

void rewind_outwait_sleep(const struct pt_regs *regs, int number) {
    static u64 waited_ns;
    u64 before_ns = waited_ns;
    struct io_call call = describe(regs, number);

    if (call.kind != CALL_WRITE || waited_ns >= ALL_OUTWAITING_NS || !take_file(&call, regs->di))
        return;
    while (waited_ns < ALL_OUTWAITING_NS && is_stream(call.file) && has_unread(call.file) &&
           (rewind_sleepers || nr_running() > 1) && rewind_only_sleeps_are_near() &&
           !fatal_signal_pending(current)) {
        waited_ns += LONGEST_DELAY_STEP_NS;
        rewind_delay(LONGEST_DELAY_STEP_NS);
    }
    if (waited_ns > before_ns)
        rewind_note_slowing("slowed", waited_ns - before_ns);
    fput(call.file);
}

long rewind_io_call(const struct pt_regs *regs, int number) {
    struct io_call call = describe(regs, number);
    unsigned long switches = current->nvcsw;
    long result;

    rewind_split_before_call(number);
    if (call.kind == CALL_WRITE)
        rewind_await_tick();
    if (call.kind != CALL_OTHER && rewind_io_takes_call() &&
        ((call.kind != CALL_READ && call.kind != CALL_WRITE) || take_file(&call, regs->di)))
        result = make_varied(&call, regs, number);
    else
        result = x64_sys_call(regs, number);
    if (call.file)
        fput(call.file);
    rewind_interrupt_after_call(current->nvcsw != switches);
    rewind_split_after_call();
    return result;
}
