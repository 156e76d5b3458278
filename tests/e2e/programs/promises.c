/* What Linux promises about reads and writes. This exits 0 natively, and must under every --io N.
 */
#include "channel.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/time.h>
#include <time.h>

enum {
    GREETING = 512,
    RECORD = 1000,
    BLOCK = 8192,
    FLOOD = 300000,
    NAP_US = 5000,
    TICK_US = 20000,
    DEADLINE_SECONDS = 600,
};

static char bytes[FLOOD];
static volatile sig_atomic_t handled;

static void put(struct channel channel, ssize_t size) {
    REQUIRE(write(channel.writer, bytes, size) == size);
}

static ssize_t get(struct channel channel) {
    return read(channel.reader, bytes, sizeof bytes);
}

static void put_twice_from_child(struct channel channel) {
    if (fork() == 0) {
        put(channel, RECORD);
        put(channel, RECORD);
        _exit(0);
    }
}

static void own_writes_are_there(struct channel channel) {
    put(channel, BLOCK);
    put(channel, RECORD);
    REQUIRE(get(channel) == BLOCK + RECORD);
}

static void all_is_there_after_close(struct channel channel) {
    put(channel, BLOCK);
    close(channel.writer);
    REQUIRE(get(channel) == BLOCK);
}

static void all_is_there_after_wait(struct channel channel) {
    put_twice_from_child(channel);
    reap_children();
    REQUIRE(get(channel) == 2L * RECORD);
}

static void all_is_there_after_hangup(struct channel channel) {
    put_twice_from_child(channel);
    close(channel.writer);
    REQUIRE(poll(&(struct pollfd){channel.reader, POLLRDHUP, 0}, 1, -1) == 1);
    REQUIRE(get(channel) == 2L * RECORD);
}

static void all_is_there_once_the_writer_says_so(struct channel channel) {
    struct channel done = open_channel("pipe");
    if (fork() == 0) {
        put(channel, BLOCK);
        put(done, 1);
        usleep(NAP_US);
        _exit(0);
    }
    REQUIRE(get(done) == 1);
    REQUIRE(get(channel) == BLOCK);
}

static void write_that_fits_arrives_whole(struct channel channel) {
    if (fork() == 0)
        put(channel, BLOCK), _exit(0);
    REQUIRE(get(channel) == BLOCK);
}

static void greeting_arrives_whole(struct channel channel) {
    if (fork() == 0)
        put(channel, GREETING), _exit(0);
    REQUIRE(get(channel) == GREETING);
}

static void what_was_counted_is_there(struct channel channel) {
    put(channel, RECORD);
    for (int waiting = 0; waiting < RECORD;)
        REQUIRE(ioctl(channel.reader, FIONREAD, &waiting) == 0);
    REQUIRE(get(channel) == RECORD);
}

static void what_was_peeked_is_there(struct channel channel) {
    put(channel, RECORD);
    while (recv(channel.reader, bytes, RECORD, MSG_PEEK) < RECORD)
        continue;
    REQUIRE(get(channel) == RECORD);
}

static void waiting_for_all_gets_all(struct channel channel) {
    put_twice_from_child(channel);
    REQUIRE(recv(channel.reader, bytes, 2L * RECORD, MSG_WAITALL) == 2L * RECORD);
}

static void low_water_is_reached(struct channel channel) {
    int least = 2 * RECORD;
    REQUIRE(!setsockopt(channel.reader, SOL_SOCKET, SO_RCVLOWAT, &least, sizeof least));
    if (fork() == 0)
        put(channel, least), _exit(0);
    REQUIRE(get(channel) == least);
}

static void datagrams_stay_apart(struct channel channel) {
    put_twice_from_child(channel);
    REQUIRE(get(channel) == RECORD);
    REQUIRE(get(channel) == RECORD);
}

static void every_piece_has_its_edge(struct channel channel) {
    int watcher = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    REQUIRE(!fcntl(channel.reader, F_SETFL, O_NONBLOCK) &&
            !epoll_ctl(watcher, EPOLL_CTL_ADD, channel.reader, &event));
    put_twice_from_child(channel);
    for (ssize_t have = 0; have < 2L * RECORD;) {
        REQUIRE(epoll_wait(watcher, &event, 1, -1) == 1);
        ssize_t size = get(channel);
        have += size > 0 ? size : 0;
    }
}

static void empty_buffer_takes_a_block(struct channel channel) {
    REQUIRE(!fcntl(channel.writer, F_SETFL, O_NONBLOCK));
    put(channel, BLOCK);
}

static void blocking_write_completes(struct channel channel) {
    if (fork() == 0)
        put(channel, FLOOD), _exit(0);
    for (ssize_t have = 0, size = 0; have < FLOOD; have += size)
        REQUIRE((size = get(channel)) > 0);
}

static void note(int signal) {
    handled = signal;
}

static void give_up(int signal) {
    _exit(signal);
}

static void put_late_from_child(struct channel channel) {
    if (fork() == 0)
        usleep(NAP_US), put(channel, 1), _exit(0);
}

static void eintr_means_that_a_handler_ran(struct channel channel) {
    handle(SIGWINCH, note, 0);
    put_late_from_child(channel);
    while (get(channel) < 0) {
        REQUIRE(handled);
        handled = 0;
    }
}

static void signals_that_nobody_sent_stay_away(struct channel channel) {
    static const int signals[] = {SIGALRM, SIGVTALRM, SIGPROF, SIGUSR1, SIGUSR2, SIGURG, SIGIO};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        handle(signals[i], give_up, 0);
    handle(SIGCHLD, note, 0);
    alarm(DEADLINE_SECONDS);
    put_late_from_child(channel);
    REQUIRE(get(channel) == 1);
}

static void daemon_is_not_resized(struct channel channel) {
    REQUIRE(setsid() > 0);
    handle(SIGWINCH, give_up, 0);
    put_late_from_child(channel);
    REQUIRE(get(channel) == 1);
}

static void only_a_terminal_is_resized(struct channel channel) {
    if (open("/dev/tty", O_RDONLY) < 0)
        handle(SIGWINCH, give_up, 0);
    put_late_from_child(channel);
    REQUIRE(get(channel) == 1);
}

static long now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void tick_is_not_early(struct channel channel) {
    long start = now_us();
    handle(SIGALRM, note, 0);
    REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){{0, TICK_US}, {0, TICK_US}}, NULL));
    put_late_from_child(channel);
    while (get(channel) < 0)
        REQUIRE(handled && now_us() - start >= TICK_US);
}

static void retried_timeout_runs_out(struct channel channel) {
    handle(SIGWINCH, note, 0);
    while (poll(&(struct pollfd){channel.reader, POLLIN, 0}, 1, 1) < 0)
        REQUIRE(errno == EINTR);
}

#define LOCAL "pipe fifo unix"
#define SOCKETS "unix tcp tcp6"
#define STREAMS "pipe fifo " SOCKETS

static const struct {
    void (*check)(struct channel);
    const char *kinds;
} promises[] = {
    {own_writes_are_there, LOCAL},
    {write_that_fits_arrives_whole, LOCAL},
    {all_is_there_after_close, STREAMS},
    {all_is_there_after_wait, STREAMS},
    {all_is_there_after_hangup, STREAMS},
    {all_is_there_once_the_writer_says_so, STREAMS},
    {greeting_arrives_whole, STREAMS " pty"},
    {what_was_counted_is_there, STREAMS " pty"},
    {what_was_peeked_is_there, SOCKETS},
    {waiting_for_all_gets_all, SOCKETS},
    {low_water_is_reached, SOCKETS},
    {datagrams_stay_apart, "datagram"},
    {every_piece_has_its_edge, STREAMS " pty"},
    {empty_buffer_takes_a_block, STREAMS},
    {blocking_write_completes, STREAMS " pty"},
    {eintr_means_that_a_handler_ran, STREAMS " pty datagram"},
    {signals_that_nobody_sent_stay_away, "pipe tcp"},
    {daemon_is_not_resized, "pipe"},
    {only_a_terminal_is_resized, "pipe"},
    {tick_is_not_early, "pipe tcp"},
    {retried_timeout_runs_out, "pipe"},
};

int main(void) {
    for (size_t i = 0; i < sizeof promises / sizeof *promises; i++) {
        char *kinds = strdupa(promises[i].kinds);
        for (const char *kind; (kind = strsep(&kinds, " "));) {
            int status = 0;
            if (fork() == 0)
                promises[i].check(open_channel(kind)), reap_children(), _exit(0);
            if (wait(&status) < 0 || status)
                return fprintf(stderr, "promise %zu is broken on %s\n", i, kind), 1;
        }
    }
    return 0;
}
