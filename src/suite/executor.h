/* Executes forks of the baseline on one machine. It keeps one snapshot, which it moves through the
 * baseline to wherever the next fork begins, so its memory does not grow with the suite. */
#pragma once

#include "machine/test_request.h"
#include "search/trial/causes.h"
#include "suite/baseline.h"

/* It starts zeroed but for the first two fields. */
struct executor {
    const struct run_context *context;
    const struct baseline *baseline;
    struct runner *runner;
    struct prefix_snapshot snapshot;
};

void executor_free(struct executor *executor);

/* Which tests of a group an agent is to run. A zeroed one leaves that to the runner. */
struct selection {
    const size_t *tests;
    size_t count;
    bool side_by_side;
    uint64_t attempt; /* seeds the order of an agent that can only shuffle */
};

/* A fork of the baseline. */
struct test_run {
    size_t group;
    uint64_t step; /* where it leaves the baseline */
    struct selection selection;
    enum test_limit until;
    size_t test; /* for UNTIL_TEST */
    bool has_seed;
    uint64_t seed;
    struct abi_variation variation;
};

struct test_ending {
    size_t test;
    enum test_outcome outcome;
};

/* How the tests of a fork ended, in order. One that was running when the fork ended has failed. A
 * zeroed log is empty. */
struct test_log {
    struct buffer endings; /* of struct test_ending */
    bool was_cut_off;      /* for doing far more work than in the baseline */
    /* The name and message of the first failure of something that the baseline did not list, such
     * as a fixture that belongs to no test; or NULL. */
    char *stray_name, *stray_message;
};

#define AUTO_TEST_LOG CLEANUP(test_log_free)

static inline const struct test_ending *test_log_endings(const struct test_log *log,
                                                         size_t *count) {
    *count = BUFFER_COUNT(&log->endings, struct test_ending);
    return (const struct test_ending *)log->endings.data;
}

enum test_outcome test_log_outcome(const struct test_log *log, size_t test);
void test_log_free(struct test_log *log);

/* Executes the fork and records nothing. It replaces what *out had. */
bool executor_run(struct executor *executor, const struct test_run *run, struct test_log *out,
                  struct error *err);

/* Moves the snapshot to where the fork begins, and gives its spec, which the caller releases. */
bool executor_prepare(struct executor *executor, const struct test_run *run, struct run_spec *out,
                      struct error *err);
/* The text of the fork's request. The caller frees it. */
char *test_run_request(const struct test_run *run, const struct test_catalog *catalog);
