/* Correct programs that allow 100 ms for work that takes a few. --vary io must not fail them.
 *
 * Usage: timeouts NAME */
#include "channel.h"

#include <poll.h>
#include <stdbool.h>
#include <sys/time.h>
#include <time.h>

enum {
    TIMEOUT_MS = 100,
    TIMEOUT_US = TIMEOUT_MS * 1000,
    TICK_US = 2 * TIMEOUT_US,
    NAP_US = 1000,
    MANY = 200,
};

static char bytes[1];

static void ignore(int signal) {
    (void)signal;
}

static long now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static bool is_ready(struct channel channel, int timeout_ms) {
    return poll(&(struct pollfd){channel.reader, POLLIN, 0}, 1, timeout_ms) == 1;
}

/* A child fills a log that nobody reads, and then says that it is done. */
static struct channel start_worker(const char *kind, int lines) {
    struct channel log = open_channel("pipe");
    struct channel done = open_channel(kind);
    if (fork() == 0) {
        usleep(NAP_US);
        for (int i = 0; i < lines; i++)
            REQUIRE(write(log.writer, bytes, 1) == 1);
        _exit(write(done.writer, bytes, 1) != 1);
    }
    return done;
}

static void start_sleeper(void) {
    if (fork() == 0)
        sleep(10), _exit(0);
}

static void sleeper(void) {
    start_sleeper();
    REQUIRE(is_ready(start_worker("pipe", 2), TIMEOUT_MS));
}

static void spinner(void) {
    long end = now_us() + TICK_US;
    if (fork() == 0) {
        while (now_us() < end)
            continue;
        _exit(0);
    }
    REQUIRE(is_ready(start_worker("pipe", 2), TIMEOUT_MS));
}

static void many_writes(void) {
    start_sleeper();
    REQUIRE(is_ready(start_worker("pipe", MANY), TIMEOUT_MS));
}

static void watchdog(void) {
    struct channel done = start_worker("pipe", 2);
    usleep(TIMEOUT_US);
    REQUIRE(is_ready(done, 0));
}

static void watch_clock(void) {
    long start = now_us();
    start_sleeper();
    REQUIRE(is_ready(start_worker("pipe", MANY), -1) && now_us() - start < TIMEOUT_US);
}

static void start_ticks(void) {
    handle(SIGALRM, ignore, 0);
    REQUIRE(!setitimer(ITIMER_REAL, &(struct itimerval){{0, TICK_US}, {0, TICK_US}}, NULL));
}

static void tick(void) {
    start_ticks();
    REQUIRE(is_ready(start_worker("pipe", 0), TIMEOUT_MS));
}

static void socket_tick(void) {
    struct timeval timeout = {0, TIMEOUT_US};
    struct channel done = start_worker("unix", 0);
    start_ticks();
    REQUIRE(!setsockopt(done.reader, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout));
    REQUIRE(read(done.reader, bytes, 1) == 1);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } programs[] = {
        {"sleeper", sleeper},         {"spinner", spinner},   {"many-writes", many_writes},
        {"watchdog", watchdog},       {"clock", watch_clock}, {"tick", tick},
        {"socket-tick", socket_tick},
    };
    for (size_t i = 0; count == 2 && i < sizeof programs / sizeof *programs; i++)
        if (strcmp(words[1], programs[i].name) == 0)
            return programs[i].run(), 0;
    return 2;
}
