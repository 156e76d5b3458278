/* The start of a run, kept as a snapshot with the events that led to it, so that runs which begin
 * alike need not execute it again. The code that it loaded stays translated too. */
#pragma once

#include "machine/machine.h"

/* A zeroed one is empty. */
struct opening {
    uint64_t instructions;
    struct buffer snapshot; /* empty if the opening had too many events to keep */
    struct buffer events;
};

/* Runs a machine that has its job and schedule for this many instructions. A request to stop is a
 * failure. The caller releases *out in any case. */
bool opening_make(struct opening *out, struct machine *machine, uint64_t instructions,
                  struct error *err);

/* Gives `sink` the events that the machine would have. */
bool opening_tell(const struct opening *opening, const struct machine_sink *sink,
                  struct error *err);

void opening_free(struct opening *opening);
