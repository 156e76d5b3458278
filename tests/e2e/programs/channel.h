/* For programs that try each kind of descriptor. */
#pragma once

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define REQUIRE(condition) require(condition, __func__, #condition)

struct channel {
    int reader, writer;
};

static inline void require(bool holds, const char *where, const char *condition) {
    if (holds)
        return;
    fprintf(stderr, "%s: not so: %s\n", where, condition);
    exit(1);
}

static inline struct channel connect_to(struct sockaddr *address, socklen_t size) {
    int listener = socket(address->sa_family, SOCK_STREAM, 0);
    int writer = socket(address->sa_family, SOCK_STREAM, 0);
    REQUIRE(!bind(listener, address, size) && !listen(listener, 1) &&
            !getsockname(listener, address, &size) && !connect(writer, address, size));
    struct channel channel = {accept(listener, NULL, NULL), writer};
    close(listener);
    return channel;
}

static inline struct channel open_fifo(void) {
    char directory[] = "/tmp/fifo.XXXXXX";
    REQUIRE(mkdtemp(directory) && !chdir(directory) && !mkfifo("fifo", S_IRWXU));
    int reader = open("fifo", O_RDONLY | O_NONBLOCK);
    int writer = open("fifo", O_WRONLY);
    REQUIRE(!fcntl(reader, F_SETFL, 0) && !unlink("fifo") && !rmdir(directory));
    return (struct channel){reader, writer};
}

static inline struct channel open_terminal(void) {
    struct termios modes;
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    REQUIRE(!unlockpt(master) && !tcgetattr(master, &modes));
    cfmakeraw(&modes);
    REQUIRE(!tcsetattr(master, TCSANOW, &modes));
    return (struct channel){master, open(ptsname(master), O_RDWR | O_NOCTTY)};
}

/* KIND is pipe, fifo, unix, datagram, tcp, tcp6 or pty. */
static inline struct channel open_channel(const char *kind) {
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
    int ends[2];
    if (strcmp(kind, "tcp") == 0)
        return connect_to((struct sockaddr *)&four, sizeof four);
    if (strcmp(kind, "tcp6") == 0)
        return connect_to((struct sockaddr *)&six, sizeof six);
    if (strcmp(kind, "fifo") == 0)
        return open_fifo();
    if (strcmp(kind, "pty") == 0)
        return open_terminal();
    if (strcmp(kind, "pipe") == 0)
        REQUIRE(!pipe(ends));
    else
        REQUIRE(!socketpair(AF_UNIX, strcmp(kind, "unix") ? SOCK_DGRAM : SOCK_STREAM, 0, ends));
    return (struct channel){ends[0], ends[1]};
}

static inline void handle(int signal, void (*handler)(int), int flags) {
    REQUIRE(
        !sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL));
}

static inline void reap_children(void) {
    int status = 0;
    for (pid_t pid; (pid = wait(&status)) > 0 || errno == EINTR;)
        REQUIRE(pid < 0 || status == 0);
}
