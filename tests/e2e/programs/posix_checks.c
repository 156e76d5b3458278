/* What must hold however a run is varied, and what only a variation brings about.
 *
 * Usage: posix_checks list DIRECTORY | eintr restart|interrupt | pipe | tcp whole|edges */
#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#define REQUIRE(condition) require(condition, #condition)

enum { FILES = 1500, RECORDS = 200, RECORD_SIZE = 1000, NAP_US = 1000 };

static void require(int holds, const char *condition) {
    if (holds)
        return;
    fprintf(stderr, "not so: %s\n", condition);
    exit(1);
}

static const char *next_name(DIR *directory) {
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            return entry->d_name;
    return NULL;
}

static void make_file(int number) {
    char name[NAME_MAX];
    snprintf(name, sizeof name, "%d-with-a-name-that-fills-several-buffers", number);
    REQUIRE(close(creat(name, S_IRUSR)) == 0);
}

static void list(const char *path) {
    static char seen[FILES + 1];
    REQUIRE(mkdir(path, S_IRWXU) == 0 && chdir(path) == 0);
    for (int i = 0; i < FILES; i++)
        make_file(i);
    DIR *directory = opendir(".");
    REQUIRE(directory != NULL);
    for (int i = 0; i < FILES / 2; i++)
        next_name(directory);
    long middle = telldir(directory);
    long there = strtol(next_name(directory), NULL, 0);
    while (next_name(directory))
        continue;
    seekdir(directory, middle);
    REQUIRE(strtol(next_name(directory), NULL, 0) == there);

    make_file(FILES);
    rewinddir(directory);
    for (const char *name; (name = next_name(directory));)
        REQUIRE(!seen[strtol(name, NULL, 0)]++ && unlink(name) == 0);
    REQUIRE(!memchr(seen, 0, sizeof seen));
    rewinddir(directory);
    REQUIRE(!next_name(directory));
    closedir(directory);
}

static void ignore(int signal) {
    (void)signal;
}

static void read_once(int flags) {
    int ends[2];
    char byte = 0;
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = ignore, .sa_flags = flags}, NULL);
    REQUIRE(pipe(ends) == 0);
    if (fork() == 0) {
        usleep(NAP_US);
        _exit(write(ends[1], &byte, 1) != 1);
    }
    REQUIRE(read(ends[0], &byte, 1) == 1);
}

static void pass_small_records(void) {
    static char records[RECORDS * RECORD_SIZE];
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    if (fork() == 0) {
        for (int i = 0; i < RECORDS; i++)
            REQUIRE(write(ends[1], records, RECORD_SIZE) == RECORD_SIZE);
        _exit(0);
    }
    close(ends[1]);
    for (ssize_t size; (size = read(ends[0], records, sizeof records));)
        REQUIRE(size % RECORD_SIZE == 0);
}

/* Returns a connection on which a record has been sent. */
static int receive_record(const char *record) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int sender = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(!bind(listener, any, size) && !listen(listener, 1) &&
            !getsockname(listener, any, &size) && !connect(sender, any, size));
    REQUIRE(write(sender, record, RECORD_SIZE) == RECORD_SIZE);
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK);
}

/* As epoll(7) allows, this takes a short read to mean that nothing is left. */
static void read_stream(int expects_whole) {
    static char record[2 * RECORD_SIZE];
    int connection = receive_record(record);
    int watcher = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    REQUIRE(epoll_ctl(watcher, EPOLL_CTL_ADD, connection, &event) == 0);
    for (ssize_t have = 0; have < RECORD_SIZE;) {
        REQUIRE(epoll_wait(watcher, &event, 1, -1) == 1);
        have += read(connection, record, sizeof record);
        REQUIRE(!expects_whole || have == RECORD_SIZE);
    }
}

int main(int count, char **words) {
    REQUIRE(count > 1);
    const char *manner = words[count - 1];
    if (strcmp(words[1], "list") == 0)
        list(manner);
    else if (strcmp(words[1], "eintr") == 0)
        read_once(strcmp(manner, "restart") == 0 ? SA_RESTART : 0);
    else if (strcmp(words[1], "pipe") == 0)
        pass_small_records();
    else
        read_stream(strcmp(manner, "whole") == 0);
    return 0;
}
