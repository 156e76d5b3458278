/* A survey watches the memory accesses and system calls of one run, and finds what its threads
 * share. The result is deterministic, and the run is not affected. */
#pragma once

#include "machine/hooks.h"
#include "search/analysis/sharing.h"

struct survey;

#define AUTO_SURVEY CLEANUP(survey_destroy_at)

/* It stops looking at memory after `max_accesses`. */
struct survey *survey_create(uint64_t max_accesses);
void survey_destroy_at(struct survey **at);

/* For the run's schedule. */
const struct machine_observer *survey_observer(struct survey *survey);

/* After the run. *out starts empty. */
void survey_finish(struct survey *survey, struct sharing *out);
