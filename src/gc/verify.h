/* Reads everything in the home, and reports what is damaged or missing. */
#pragma once

#include "run/record.h"

struct verification {
    /* Gets each problem, with a hint of how to mend it. */
    void (*problem)(void *context, const struct error *problem);
    void *context;
    uint64_t files, problems; /* counted here */
};

/* Fails only if the home cannot be listed. */
bool verify_home(struct verification *verification, const struct store *store, struct error *err);

/* Only the trace and inputs of one run. */
void verify_run(struct verification *verification, const struct store *store,
                const struct run_record *record);
