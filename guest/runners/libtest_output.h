/* Reads what Rust's test harness, libtest, prints under --format json. */
#pragma once

#include "tracker.h"

struct libtest_output {
    struct tracker *tracker;
    /* Is given each line of standard output, with libtest's events turned into its usual text. */
    void (*print)(void *context, const char *text);
    void *context;

    bool has_started;
    struct failure uncaptured; /* what has gone to standard error since a test last began */
    bool is_in_panic;
};

void libtest_output_take_line(struct libtest_output *output, const char *line, bool is_error);
void libtest_output_finish(struct libtest_output *output, struct failure *out);
