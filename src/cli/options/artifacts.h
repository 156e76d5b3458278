/* --artifact and --out, which copy files out of the guest when a run has ended. */
#pragma once

#include "cli/options/arguments.h"
#include "run/runner.h"

extern const struct option_group artifact_options;

/* A zeroed one asks for nothing. */
struct artifact_request {
    struct string_list patterns;
    const char *folder; /* NULL exactly if there are no patterns */
};

#define AUTO_ARTIFACT_REQUEST CLEANUP(artifact_request_free)

/* The caller releases *out in any case. */
bool artifact_request_read(struct artifact_request *out, const struct arguments *arguments,
                           struct error *err);
void artifact_request_free(struct artifact_request *request);

/* Makes the folder, so that one which cannot be written is found before the run. */
bool artifact_request_prepare(const struct artifact_request *request, struct error *err);

/* `runner` has just executed `record`. It is used up if any files are asked for. */
bool artifact_request_collect(const struct artifact_request *request, struct runner *runner,
                              const struct run_record *record, struct error *err);

/* The same for a stored run, which is executed again only if files are asked for. */
bool artifact_request_collect_stored(const struct artifact_request *request,
                                     const struct run_context *context,
                                     const struct run_record *record, struct error *err);
