// SPDX-License-Identifier: GPL-2.0
/* Has one TCP send arrive in two pieces, as it would over a path with smaller segments.
 *
 * The rest stays in the sender's queue, so every way of asking what has arrived agrees. It follows
 * once the first piece has been read, and before anyone could conclude that it must be there: when
 * the sender closes or sleeps, or another thread acts after the send has returned. */
#include "transfer.h"

#include <asm/syscall.h>
#include <linux/workqueue.h>
#include <net/inet6_hashtables.h>
#include <net/tcp.h>

enum { LONGEST_DELAY_JIFFIES = 2 };

/* One send is split at a time. */
struct sock *rewind_split_socket;
static struct {
    u32 sender; /* its thread number */
    bool sending, cut;
    u32 edge; /* once it is cut, the sequence number of the first byte that is kept back */
    u64 draw;
    u64 sent_ns; /* when the send returned */
} split;

struct sock *rewind_tcp_peer(const struct sock *socket) {
    const struct inet_sock *inet = inet_sk(socket);
    struct net *net = sock_net(socket);
    struct inet_hashinfo *table = net->ipv4.tcp_death_row.hashinfo;
    struct sock *peer;

    scoped_guard(rcu) {
        if (socket->sk_family == AF_INET6 && !ipv6_addr_v4mapped(&socket->sk_v6_daddr))
            peer = __inet6_lookup_established(net, table, &socket->sk_v6_rcv_saddr,
                                              inet->inet_sport, &socket->sk_v6_daddr,
                                              ntohs(inet->inet_dport), LOOPBACK_IFINDEX, 0);
        else
            peer = inet_lookup_established(net, table, inet->inet_saddr, inet->inet_sport,
                                           inet->inet_daddr, inet->inet_dport, LOOPBACK_IFINDEX);
    }
    if (!peer || sk_fullsock(peer))
        return peer;
    sock_gen_put(peer);
    return NULL;
}

bool rewind_tcp_has_unread(const struct sock *socket) {
    struct sock *peer = rewind_tcp_peer(socket);
    bool unread;

    if (!peer)
        return false;
    unread = tcp_sk(peer)->copied_seq != tcp_sk(socket)->snd_nxt;
    sock_gen_put(peer);
    return unread;
}

/* Every host takes segments of TCP_MSS_DEFAULT, so a message no longer than that stays whole. */
unsigned int rewind_split_limit(u32 sequence, unsigned int size, unsigned int limit) {
    size = min(size, limit);
    if (!split.cut && size > TCP_MSS_DEFAULT) {
        split.edge = sequence + TCP_MSS_DEFAULT + split.draw % (size - TCP_MSS_DEFAULT);
        split.cut = true;
    }
    return split.cut && !after(sequence, split.edge) ? min(limit, split.edge - sequence) : limit;
}

static void deliver_rest(void) {
    bool cut = split.cut;
    struct sock *socket = xchg(&rewind_split_socket, NULL);

    if (!socket)
        return;
    if (cut && !split.sending) {
        u64 now_ns = ktime_get_ns();

        rewind_count_delay(now_ns - split.sent_ns, now_ns);
    }
    if (cut) {
        lock_sock(socket);
        /* The first piece stands for a full segment, which would not have held the next one up. */
        __tcp_push_pending_frames(socket, tcp_current_mss(socket),
                                  tcp_sk(socket)->nonagle | TCP_NAGLE_OFF);
        release_sock(socket);
    }
    sock_put(socket);
}

static void deliver_late(struct work_struct *work) {
    deliver_rest();
}

static DECLARE_DELAYED_WORK(delivery, deliver_late);

static bool is_own(void) {
    return rewind_split_socket && split.sender == rewind_thread(current)->number;
}

bool rewind_split_begin(struct file *file) {
    struct socket *socket = sock_from_file(file);

    if (rewind_split_socket || !socket || !sk_is_tcp(socket->sk) ||
        !rewind_may_delay(0, ktime_get_ns()))
        return false;
    split = (typeof(split)){.sender = rewind_thread(current)->number,
                            .sending = true,
                            .draw = rewind_draw(rewind_io_seed)};
    sock_hold(socket->sk);
    rewind_split_socket = socket->sk;
    mod_delayed_work(system_wq, &delivery, LONGEST_DELAY_JIFFIES);
    return true;
}

void rewind_split_end(struct file *file) {
    if (is_own() && split.cut) {
        cancel_delayed_work(&delivery);
        rewind_give_way(file);
    }
    if (!is_own())
        return;
    split.sending = false;
    split.sent_ns = ktime_get_ns();
    if (split.cut)
        mod_delayed_work(system_wq, &delivery, LONGEST_DELAY_JIFFIES);
    else
        deliver_rest();
}

static bool may_close_or_sleep(int number) {
    switch (number) {
    case __NR_close:
    case __NR_close_range:
    case __NR_shutdown:
    case __NR_dup2:
    case __NR_dup3:
    case __NR_execve:
    case __NR_execveat:
    case __NR_exit:
    case __NR_exit_group:
    case __NR_nanosleep:
    case __NR_clock_nanosleep:
        return true;
    default:
        return false;
    }
}

void rewind_split_before_call(int number) {
    if (rewind_split_socket && !split.sending && (!is_own() || may_close_or_sleep(number)))
        deliver_rest();
}

void rewind_split_after_call(void) {
    if (rewind_split_socket && split.cut && !rewind_tcp_has_unread(rewind_split_socket))
        deliver_rest();
}
