/* Mistakes with reads and writes that go unnoticed in a plain run, and that --vary io must find.
 *
 * Usage: careless MISTAKE KIND, where KIND is one of open_channel()'s */
#include "channel.h"

#include <poll.h>
#include <sched.h>
#include <sys/time.h>
#include <time.h>

enum {
    HEADER = 4,
    RECORD = 1000,
    LARGE = 60000,
    FLOOD = 1 << 20,
    NAP_US = 2000,
    TICK_US = 100000,
};

static char bytes[FLOOD];

static void ignore(int signal) {
    (void)signal;
}

/* So that the plain run is the lucky one, whichever thread the scheduler would prefer. */
static void go_first(int flags) {
    REQUIRE(!sched_setscheduler(0, SCHED_FIFO | flags, &(struct sched_param){1}));
}

static void read_once(struct channel channel, ssize_t first, ssize_t second) {
    if (fork() == 0) {
        go_first(0);
        usleep(NAP_US);
        REQUIRE(write(channel.writer, bytes, first) == first);
        _exit(second && write(channel.writer, bytes, second) != second);
    }
    REQUIRE(read(channel.reader, bytes, first + second) == first + second);
}

static void two_writes(struct channel channel) {
    read_once(channel, HEADER, HEADER);
}

static void read_after(struct channel channel, int sleep_us) {
    if (fork() == 0) {
        REQUIRE(write(channel.writer, bytes, HEADER) == HEADER);
        _exit(write(channel.writer, bytes, HEADER) != HEADER);
    }
    usleep(sleep_us);
    REQUIRE(read(channel.reader, bytes, RECORD) == 2L * HEADER);
}

static void nap_for_writer(struct channel channel) {
    read_after(channel, NAP_US);
}

static void sleep_for_writer(struct channel channel) {
    read_after(channel, TICK_US);
}

static void one_write(struct channel channel) {
    read_once(channel, RECORD, 0);
}

static void large_write(struct channel channel) {
    read_once(channel, LARGE, 0);
}

static void one_message_a_read(struct channel channel) {
    go_first(SCHED_RESET_ON_FORK);
    if (fork() == 0) {
        REQUIRE(write(channel.writer, bytes, HEADER) == HEADER);
        _exit(write(channel.writer, bytes, HEADER) != HEADER);
    }
    REQUIRE(read(channel.reader, bytes, RECORD) == HEADER);
}

static void write_late_from_child(struct channel channel) {
    if (fork() == 0)
        usleep(NAP_US), _exit(write(channel.writer, bytes, 1) != 1);
}

static void read_late(struct channel channel) {
    write_late_from_child(channel);
    REQUIRE(read(channel.reader, bytes, 1) == 1);
}

static void resize(struct channel channel) {
    handle(SIGWINCH, ignore, 0);
    read_late(channel);
}

static void resize_in_poll(struct channel channel) {
    handle(SIGWINCH, ignore, SA_RESTART);
    write_late_from_child(channel);
    REQUIRE(poll(&(struct pollfd){channel.reader, POLLIN, 0}, 1, -1) == 1);
}

static void resize_in_write(struct channel channel) {
    if (fork() == 0) {
        close(channel.writer);
        while (read(channel.reader, bytes, FLOOD) > 0)
            continue;
        _exit(0);
    }
    handle(SIGWINCH, ignore, SA_RESTART);
    REQUIRE(write(channel.writer, bytes, FLOOD) == FLOOD);
}

static void tick(struct channel channel) {
    handle(SIGALRM, ignore, 0);
    REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){{0, TICK_US}, {0, TICK_US}}, NULL));
    read_late(channel);
}

static void posix_tick(struct channel channel) {
    struct timespec period = {0, TICK_US * 1000L};
    timer_t timer = NULL;
    handle(SIGALRM, ignore, 0);
    REQUIRE(!timer_create(CLOCK_MONOTONIC, NULL, &timer) &&
            !timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL));
    read_late(channel);
}

static void child_exit(struct channel channel) {
    handle(SIGCHLD, ignore, 0);
    go_first(0);
    if (fork() == 0)
        _exit(0);
    sched_yield();
    read_late(channel);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*make)(struct channel);
    } mistakes[] = {
        {"two-writes", two_writes},
        {"nap-for-writer", nap_for_writer},
        {"sleep-for-writer", sleep_for_writer},
        {"one-write", one_write},
        {"large-write", large_write},
        {"one-message-a-read", one_message_a_read},
        {"resize", resize},
        {"resize-in-poll", resize_in_poll},
        {"resize-in-write", resize_in_write},
        {"tick", tick},
        {"posix-tick", posix_tick},
        {"child-exit", child_exit},
    };
    for (size_t i = 0; count == 3 && i < sizeof mistakes / sizeof *mistakes; i++)
        if (strcmp(words[1], mistakes[i].name) == 0)
            return mistakes[i].make(open_channel(words[2])), 0;
    return 2;
}
