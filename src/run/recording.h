/* Executing a run and writing its trace. Nothing shows in the store until it is kept. */
#pragma once

#include "run/runner.h"

/* A zeroed one is empty. */
struct recording {
    struct run_record record;
    struct pending_file trace;
    struct buffer inventory;     /* of the host's files, or empty */
    struct keyframer *keyframer; /* borrowed from the request */
    /* It reached the request's limit. Only the counts of the record's ending are filled in, and it
     * cannot be kept. */
    bool cut_off;
};

#define AUTO_RECORDING CLEANUP(recording_free)

/* The request's sink gets each event too. The caller releases *out, even after a failure. */
bool recording_make(struct recording *out, struct runner *runner, const struct run_request *request,
                    struct error *err);

/* The same for a fork, whose machine is at its last fork point. The events up to there are copied
 * from `history`, and do not go to the sink. */
bool recording_branch(struct recording *out, struct runner *runner,
                      const struct run_request *request, struct trace *history, struct error *err);

/* Renews an earlier record of the same run, but fails if that one disagrees, which no correct
 * machine could cause. Keeping it again does no harm. */
bool recording_keep(struct recording *recording, const struct store *store, bool durable,
                    struct error *err);

void recording_free(struct recording *recording);
