/* The state of a group's tests, as a parser of the runner's output reports it. The tracker turns
 * that into marks. Neither does any I/O, so both can be tested on the host. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The name of a pinned test that stands for any failure between the real ones. */
#define OUTSIDE_TESTS "(outside any test)"

enum { MAX_PLACE = 512, MAX_MESSAGE = 2048 };

/* What does not fit is left out. A zeroed one is empty. */
struct failure {
    char place[MAX_PLACE], message[MAX_MESSAGE];
};

void failure_add_line(struct failure *failure, const char *line);
/* Adds a line that says how a process ended. */
void failure_add_ending(struct failure *failure, int status);
/* If `text` starts with FILE:LINE, returns the length of that, and otherwise 0. */
size_t place_length(const char *text);
/* Takes the FILE:LINE at the start of `text`, unless there is a place already. */
bool failure_take_place(struct failure *failure, const char *text);
/* The same for one at the start of any word, as from assert() or a sanitizer. */
bool failure_find_place(struct failure *failure, const char *line);

struct open_test {
    char *name;
    char *label; /* in marks: the name, with a number if an earlier test had it too */
    bool is_paused;
    /* For the parser's use. */
    bool has_parallel_parts;
    uint64_t stamp;
};

struct tracker {
    void (*mark)(void *context, const char *kind, const char *value, const char *place,
                 const char *name);
    void *context;
    struct open_test *open; /* with the one that was last heard of at the end */
    size_t open_count;
    void *ended; /* a tree of labels */
    size_t ended_count, failed_count;
    bool is_complete; /* the runner has printed its summary */
    bool is_serial;   /* the user runs one test at a time, so none gets the flag `parallel` */
};

/* Each result is good until the tracker is next changed. The last two may be NULL. */
struct open_test *tracker_begin(struct tracker *tracker, const char *name, const char *place,
                                const char *flags);
struct open_test *tracker_find(const struct tracker *tracker, const char *name);
/* The test that was last heard of, unless it is paused. */
struct open_test *tracker_running(const struct tracker *tracker);

void tracker_hear_of(struct tracker *tracker, const char *name);
/* Does nothing unless the test is open. `failure` may be NULL. */
void tracker_end(struct tracker *tracker, const char *name, const char *verdict,
                 const struct failure *failure);
bool tracker_has_ended(const struct tracker *tracker, const char *name);
/* For when the runner's process is gone. They may begin again in another. */
void tracker_forget_open_tests(struct tracker *tracker);
void tracker_free(struct tracker *tracker);
