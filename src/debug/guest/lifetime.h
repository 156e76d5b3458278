/* When a process began, took on its program and ended, as a run's trace has it. */
#pragma once

#include "engine/cpu_model.h"
#include "trace/reader.h"

/* Each is a time, as timeline.h counts it, or 0 if that has not happened. */
struct lifetime {
    uint64_t began;  /* its last fork or exec, before which its memory was another's */
    uint64_t loaded; /* the exec of its program, which may have been an ancestor's */
    uint64_t ended;
    uint64_t next_began; /* the first fork or exec that is still to come */
};

/* Looks back from `time`. */
bool lifetime_read(struct lifetime *out, struct trace *trace, enum cpu_model model, uint32_t pid,
                   uint64_t time, struct error *err);
