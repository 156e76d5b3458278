/* Reads the JUnit XML of test runners, a piece at a time. */
#pragma once

#include "base/error.h"
#include "judge/junit_cases.h"

struct junit_reader;

enum junit_reading {
    JUNIT_REPORT,
    JUNIT_OTHER_XML, /* such as the summaries that Maven leaves among its reports */
    JUNIT_DAMAGED,
};

/* Adds each test case to the list. */
struct junit_reader *junit_reader_create(struct junit_cases *cases);
void junit_reader_feed(struct junit_reader *reader, const void *data, size_t size);
/* Releases the reader. Unless the text was a whole report, `err` says what is wrong with it. */
enum junit_reading junit_reader_finish(struct junit_reader *reader, struct error *err);
