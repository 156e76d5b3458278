/* One run before its judges. Each adds what it finds, and costs nothing unless it is asked for. */
#pragma once

#include "judge/properties.h"
#include "judge/verdict.h"
#include "trace/threads.h"

struct hearing {
    const struct properties *properties; /* or NULL */
    const struct verdict *reference;     /* or NULL */
    const struct run_record *record;
    struct trace *trace;
    struct verdict *verdict;
    struct findings *findings; /* the verdict's */
    uint64_t first_step;       /* what comes before is set-up, to which properties do not apply */
};

bool hear_assertions(const struct hearing *hearing, struct error *err);
bool hear_processes(const struct hearing *hearing, struct error *err);
bool hear_files(const struct hearing *hearing, struct error *err);
bool hear_built(const struct hearing *hearing, struct error *err);
bool hear_output(const struct hearing *hearing, struct error *err);

/* These two use up a machine that is at the run's end. */
bool hear_junit(const struct hearing *hearing, const struct property *property,
                struct machine *machine, struct error *err);
bool hear_script(const struct hearing *hearing, const struct property *property,
                 struct machine *machine, struct error *err);
/* Once every report has been read. */
void hear_junit_cases(const struct hearing *hearing);

/* Of the unperturbed run, after all the others. */
bool hear_untested(const struct hearing *hearing, struct error *err);
