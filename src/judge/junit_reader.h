/* Reads the JUnit XML of test runners, a piece at a time. */
#pragma once

#include "base/error.h"
#include "judge/findings.h"

struct junit_reader;

/* Each test case that was not skipped becomes a sighting, and each that failed a finding. */
struct junit_reader *junit_reader_create(struct findings *findings);
void junit_reader_feed(struct junit_reader *reader, const void *data, size_t size);
/* Releases the reader. Fails if the text was not a whole report. */
bool junit_reader_finish(struct junit_reader *reader, struct error *err);
