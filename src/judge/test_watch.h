/* Tells from a run's processes and output whether its command ran the tests that it was to run.
 *
 * It did not if a runner gave a result from its cache. Nor did it if a runner had no test to run,
 * none ran any, and no other program was started that could be one. What comes before the runner's
 * word is taken to prepare for it, unless it looks like a test. */
#pragma once

#include "judge/test_runners.h"
#include "trace/event.h"

struct test_watch;

#define TEST_WATCH_KINDS                                                                           \
    (event_kind_bit(EVENT_FORK) | event_kind_bit(EVENT_EXEC) | event_kind_bit(EVENT_EXIT) |        \
     event_kind_bit(EVENT_OUTPUT))

struct test_watch_result {
    const struct test_runner *runner; /* that left tests out, or NULL if there is none */
    const char *evidence;             /* such as `says "0 passing"`; the watch owns it */
    bool cached;
};

struct test_watch *test_watch_create(void);
void test_watch_destroy(struct test_watch *watch);
/* Takes the events of those kinds in order, from when the command starts. */
void test_watch_add(struct test_watch *watch, const struct event *event);
/* A run that has failed counts only if it was for want of tests. */
struct test_watch_result test_watch_finish(struct test_watch *watch, bool passed);
