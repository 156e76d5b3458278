/* Showing a Nix build: its phases, its outputs, and how they differ from another build's. */
#pragma once

#include "nix/contents.h"
#include "run/runner.h"
#include "trace/build.h"

#include <jansson.h>

/* The caller releases *out, even after a failure. */
bool build_load(struct build *out, const struct store *store, const struct run_record *record,
                struct error *err);

/* Adds "derivation", "phases" and "outputs" to a run's object. */
void build_add_json(json_t *object, const struct build *build, const struct run_record *record);
/* The same as rows of `show`. */
void build_describe_rows(struct buffer *out, const struct build *build,
                         const struct run_record *record);

/* Lists what is at and below the paths at the end of a stored run. */
bool build_contents(struct contents *out, const struct run_context *context,
                    const struct run_record *record, const struct string_list *paths,
                    struct error *err);
/* An array of {path, change}, which the caller owns. */
json_t *build_differences(struct contents *before, struct contents *after);
/* Appends a line for each, safe to print. */
void build_describe_differences(struct buffer *out, const json_t *differences);

/* Sets *differences for the outputs that two runs both made, but with other hashes. The caller
 * owns it, even after a failure. */
bool build_compare_runs(json_t **differences, const struct run_context *context,
                        const struct run_record *before, const struct run_record *after,
                        struct error *err);
