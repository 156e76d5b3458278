/* Reads what GoogleTest's default printer prints. */
#pragma once

#include "tracker.h"
#include "words.h"

struct gtest_output {
    struct tracker *tracker;
    struct failure failure; /* the first of the running test */
    bool is_in_failure;
    struct failure errors; /* its standard error, which may explain a crash */
};

void gtest_output_take_line(struct gtest_output *output, const char *line, bool is_error);
void gtest_output_finish(struct gtest_output *output, struct failure *out);

/* The tests in the lines that --gtest_list_tests prints. */
struct words gtest_read_list(const struct words *lines);
