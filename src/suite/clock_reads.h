/* Decides which tests read the date or another clock. A runner reads both a few times for every
 * test, so a test has the feature only if it does so more often than the least in its group. */
#pragma once

#include "base/buffer.h"
#include "suite/catalog.h"

/* A zeroed one has seen none. */
struct clock_reads {
    struct buffer counts; /* for each test, by its index */
};

/* Counts a read by the test, if there is one among the features. */
void clock_reads_add(struct clock_reads *reads, size_t test, unsigned features);
/* Whether the test has made so many that it is taken to read every clock. */
bool clock_reads_are_many(const struct clock_reads *reads, size_t test);
/* For a test whose runtime reads the monotonic clock for itself, as Go's scheduler does. */
void clock_reads_forget_elapsed_time(struct clock_reads *reads, size_t test);
/* After the run, adds to the features of each test. */
void clock_reads_finish(const struct clock_reads *reads, struct test_catalog *catalog);
void clock_reads_free(struct clock_reads *reads);
