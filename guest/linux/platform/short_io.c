// SPDX-License-Identifier: GPL-2.0
/* Short reads and writes, and EINTR, but only where Linux itself could give them. */
#include "platform.h"

#include <asm/syscall.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/net.h>
#include <linux/pipe_fs_i.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/uio.h>
#include <net/sock.h>

/* With seeds 1 to 4 one call in 1, 4, 16 or 64 is changed, and so on round. */
enum { RARITIES = 4, BITS_PER_RARITY = 2 };

/* Signals that can come at any time, and whose handlers are meant to return. */
static const int harmless_signals[] = {SIGALRM, SIGVTALRM, SIGPROF, SIGCHLD, SIGWINCH,
                                       SIGURG,  SIGIO,     SIGUSR1, SIGUSR2};

/* A write to a file is short only when space runs out, and these rightly take it to mean that. */
static const char *const wary_programs[] = {"ar", "ranlib", "objcopy", "strip", "postgres"};
static const char *const wary_files[] = {".pyc", "sh-thd"};

struct transfer {
    struct file *file;
    bool writing, waits;
    size_t size; /* or 0 if it must stay whole */
};

static u64 draw_between(u64 least, u64 most) {
    return least + rewind_draw(rewind_io_seed) % (most - least + 1);
}

static bool has_interrupting_handler(void) {
    for (size_t i = 0; i < ARRAY_SIZE(harmless_signals); i++) {
        const struct sigaction *action = &current->sighand->action[harmless_signals[i] - 1].sa;

        if (action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
            !(action->sa_flags & SA_RESTART) &&
            !sigismember(&current->blocked, harmless_signals[i]))
            return true;
    }
    return false;
}

static bool would_block(const struct transfer *transfer) {
    __poll_t ready = (transfer->writing ? EPOLLOUT : EPOLLIN) | EPOLLHUP | EPOLLERR;

    return transfer->waits && !(vfs_poll(transfer->file, NULL) & ready);
}

static bool is_wary(const struct file *file) {
    const char *program = current->mm->exe_file->f_path.dentry->d_name.name;
    const char *dash = strrchr(program, '-'); /* as in x86_64-linux-gnu-ar */

    for (size_t i = 0; i < ARRAY_SIZE(wary_files); i++) {
        if (strstr(file->f_path.dentry->d_name.name, wary_files[i]))
            return true;
    }
    return match_string(wary_programs, ARRAY_SIZE(wary_programs), dash ? dash + 1 : program) >= 0;
}

/* Each of these three returns the size to transfer instead, or 0. */
static size_t cut_for_file(const struct transfer *transfer) {
    struct file *file = transfer->file;
    const struct inode *inode = file_inode(file);
    unsigned long kind = inode->i_sb->s_magic;

    if (!transfer->writing || (kind != OVERLAYFS_SUPER_MAGIC && kind != TMPFS_MAGIC) ||
        file->f_flags & O_DIRECT || is_wary(file))
        return 0;
    /* Those who append together count on each record staying in one piece. */
    if (file->f_flags & O_APPEND && (atomic_read(&inode->i_writecount) > 1 ||
                                     file_count(file) > 2 || !thread_group_empty(current)))
        return 0;
    return draw_between(1, transfer->size - 1);
}

/* Up to PIPE_BUF bytes go through in one piece. A program that does not wait may take a short
 * transfer to mean that the pipe is now empty or full. */
static size_t cut_for_pipe(const struct transfer *transfer, struct pipe_inode_info *pipe) {
    unsigned int room;

    if (!transfer->waits || rewind_is_output(pipe) || transfer->file->f_flags & O_DIRECT)
        return 0;
    if (!transfer->writing) {
        wait_event_interruptible(pipe->rd_wait,
                                 !pipe_empty(pipe->head, pipe->tail) || !pipe->writers);
        return pipe_occupancy(pipe->head, pipe->tail) > 1 ? pipe_buf(pipe, pipe->tail)->len : 0;
    }
    /* A writer that has filled the pipe gives up if it is as much as stopped and continued. */
    room = pipe->max_usage - min(pipe_occupancy(pipe->head, pipe->tail), pipe->max_usage);
    return transfer->size > (room + 1) * PAGE_SIZE ? room * PAGE_SIZE : 0;
}

/* TCP may split a stream anywhere. A socket's buffer always has room for a short message. */
static size_t cut_for_socket(const struct transfer *transfer, const struct sock *socket) {
    if (socket->sk_type != SOCK_STREAM)
        return 0;
    if (!transfer->writing)
        return sk_is_tcp(socket) && socket->sk_rcvlowat <= 1
                   ? draw_between(1, min(transfer->size - 1, 1UL << draw_between(0, PAGE_SHIFT)))
                   : 0;
    if (transfer->size <= PAGE_SIZE || (transfer->waits && transfer->size <= socket->sk_sndbuf))
        return 0;
    return draw_between(PAGE_SIZE, transfer->size - 1);
}

static size_t cut(const struct transfer *transfer) {
    struct pipe_inode_info *pipe = get_pipe_info(transfer->file, false);
    struct socket *socket = sock_from_file(transfer->file);

    if (transfer->size < 2)
        return 0;
    if (pipe)
        return cut_for_pipe(transfer, pipe);
    if (socket)
        return cut_for_socket(transfer, socket->sk);
    return S_ISREG(file_inode(transfer->file)->i_mode) ? cut_for_file(transfer) : 0;
}

/* One who waits for edges is owed the one that the rest of the data, or the room, would make. */
static void announce_rest(const struct transfer *transfer) {
    struct socket *socket = sock_from_file(transfer->file);

    if (socket)
        wake_up_interruptible_poll(sk_sleep(socket->sk), transfer->writing ? EPOLLOUT : EPOLLIN);
}

/* Returns false if the call is none that is varied. */
static bool describe(struct transfer *transfer, const struct pt_regs *regs, int number) {
    unsigned long flags = number == __NR_sendto || number == __NR_recvfrom   ? regs->r10
                          : number == __NR_sendmsg || number == __NR_recvmsg ? regs->dx
                                                                             : 0;

    *transfer = (struct transfer){.waits = !(flags & MSG_DONTWAIT)};
    switch (number) {
    case __NR_write:
    case __NR_pwrite64:
    case __NR_sendto:
        transfer->writing = true;
        fallthrough;
    case __NR_read:
    case __NR_recvfrom:
        transfer->size = flags & ~(MSG_DONTWAIT | MSG_NOSIGNAL) ? 0 : regs->dx;
        return !(flags & (MSG_OOB | MSG_ERRQUEUE));
    case __NR_writev:
    case __NR_sendmsg:
        transfer->writing = true;
        fallthrough;
    case __NR_readv:
    case __NR_recvmsg:
    case __NR_accept:
    case __NR_accept4:
        return !(flags & (MSG_OOB | MSG_ERRQUEUE));
    default:
        return false;
    }
}

/* Turns the arguments of writev() into those of a write() of its first part. */
static bool flatten(struct pt_regs *regs, struct transfer *transfer) {
    struct iovec first;

    if (!regs->dx || copy_from_user(&first, (const void __user *)regs->si, sizeof(first)))
        return false;
    regs->si = (unsigned long)first.iov_base;
    transfer->size = first.iov_len;
    return true;
}

bool rewind_short_io(struct pt_regs *regs, int number) {
    struct rewind_thread *thread = rewind_thread(current);
    u64 rarity = 1ULL << (rewind_io_seed - 1) % RARITIES * BITS_PER_RARITY;
    struct pt_regs changed = *regs;
    struct transfer transfer;
    bool made = false;

    if (!thread->of_command || !describe(&transfer, regs, number))
        return false;
    /* What is tried again goes through, so that a loop gets on. */
    if (xchg(&thread->cut_short, false) || rewind_draw(rewind_io_seed) % rarity)
        return false;
    transfer.file = fget(regs->di);
    if (!transfer.file)
        return false;
    transfer.waits &= !(transfer.file->f_flags & O_NONBLOCK);
    if (number == __NR_writev && flatten(&changed, &transfer))
        number = __NR_write;
    if (!(transfer.file->f_mode & (transfer.writing ? FMODE_WRITE : FMODE_READ))) {
        /* It fails at once. */
    } else if (has_interrupting_handler() && would_block(&transfer)) {
        regs->ax = -EINTR;
        made = true;
    } else if ((changed.dx = cut(&transfer)) && changed.dx < transfer.size) {
        regs->ax = x64_sys_call(&changed, number);
        announce_rest(&transfer);
        made = true;
    }
    fput(transfer.file);
    thread->cut_short = made;
    return made;
}
