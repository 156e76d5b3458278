/* Positions in a recorded run, as users write them. */
#pragma once

#include "run/record.h"

struct position {
    uint64_t step;
    uint64_t instructions; /* after it */
};

/* Reads a STEP: a number, "N+I", "end" or "failure". */
bool position_parse(struct position *out, const char *text, struct trace *trace,
                    const struct run_record *record, struct error *err);

/* The same, opening the trace for it. */
bool position_resolve(struct position *out, const char *text, const struct store *store,
                      const struct run_record *record, struct error *err);

/* "N", or "N+I". The caller frees it. */
char *position_format(struct position position);

/* Gives the index of the signal that best explains a run's failure, or TRACE_NO_EVENT. That is the
 * one that killed the command, or else the last crash of one of its descendants. */
bool position_of_fatal_signal(struct trace *trace, const struct run_record *record, uint64_t *index,
                              struct error *err);

/* Fails unless a run with this spec can go another way from there. */
bool position_check_fork(struct position position, const struct run_spec *spec, struct error *err);
