/* Describes the first difference between a replay and the recorded run. */
#pragma once

#include "machine/machine.h"

/* The guest asked for the same bytes of a file at the same moment, and got others. */
#define DIFFERENCE_INPUT "input"

/* A zeroed one is none. The texts are plain single lines. */
struct difference {
    char *what; /* "event", "input", "memory", "state", or a field of the ending */
    char *recorded, *replayed;
    uint64_t step;
    uint64_t due; /* the instruction count of a recorded event that differs, or 0 */
};

/* Takes over `recorded` and `replayed`. */
void difference_set(struct difference *difference, const char *what, uint64_t step, char *recorded,
                    char *replayed);
/* Either may be NULL, for the end of the run. */
void difference_of_events(struct difference *difference, const struct event *recorded,
                          const struct event *replayed);
void difference_free(struct difference *difference);
