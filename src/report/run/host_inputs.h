/* Shows what a run got from the host's own files. */
#pragma once

#include "run/record.h"

#include <jansson.h>

/* One line that counts them, which the caller frees. */
bool host_inputs_summarize(char **out, const struct store *store, const struct run_record *record,
                           struct error *err);
/* Appends a line for each path. */
bool host_inputs_text(struct buffer *out, const struct store *store,
                      const struct run_record *record, struct error *err);
/* The same as an array, which the caller owns. */
bool host_inputs_json(json_t **out, const struct store *store, const struct run_record *record,
                      struct error *err);
