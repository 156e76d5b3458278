/* What another thread did during a hold that the held one then ran into. */
#pragma once

#include "run/position.h"
#include "run/runner.h"

struct rival_question {
    uint64_t step; /* of the hold's event */
    uint32_t tid;
    uint64_t near; /* an address in the program's own code, whose accesses say more than a lock's */
};

struct rival {
    uint32_t tid; /* or 0 if none was found */
    struct position position;
    bool writes;    /* if it is an access to memory */
    uint64_t event; /* otherwise the index of an event, or TRACE_NO_EVENT */
};

/* Executes that part of the run again, to find a place in memory that both threads touch. */
bool rival_in_memory(struct rival *out, const struct run_context *context,
                     const struct run_record *record, const struct rival_question *question,
                     struct error *err);

/* Looks for a file that both threads use, and failing that for the most telling event. */
bool rival_in_trace(struct rival *out, struct trace *trace, const struct rival_question *question,
                    struct error *err);
