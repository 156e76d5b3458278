/* Parses the marks that the agents of test runners write to /dev/rewind. docs/internals/runners.md
 * gives the format, which only grows. */
#pragma once

#include "trace/describe.h"

enum test_mark_kind {
    TEST_MARK_GROUP,          /* value: its ordering; place: the runner */
    TEST_MARK_BEGIN,          /* value: flags, with commas between; place: the test's own */
    TEST_MARK_END,            /* value: pass, fail or skip; place: where it failed */
    TEST_MARK_DONE,           /* of a group; value: pass or fail */
    TEST_MARK_COMMAND,        /* name: how to run the selection natively; place: in which folder */
    TEST_MARK_RUNNER_THREADS, /* name: thread ids, with spaces between */
    TEST_MARK_PROBLEM,        /* name: why a runner's tests cannot be reported */
    TEST_MARK_CODE,           /* value: a role; name: the ranges of addresses that have it */
    TEST_MARK_KIND_COUNT,
};

/* It borrows the mark's bytes. */
struct test_mark {
    enum test_mark_kind kind;
    struct event_part value, place, name;
    struct event_part message; /* the lines after the name */
};

/* Each returns false for anything else. */
bool test_mark_parse(struct test_mark *out, const uint8_t *data, size_t size);
bool test_mark_of_event(struct test_mark *out, const struct event *event);

/* Whether the value is this word, or a list that has it. */
bool test_mark_has(const struct test_mark *mark, const char *word);
