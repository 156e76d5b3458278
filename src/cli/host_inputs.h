/* Shows what a run got from the host's own files. */
#pragma once

#include "run/record.h"

#include <jansson.h>

/* One line that counts them, which the caller frees. */
bool host_inputs_summarize(char **out, const struct store *store, const struct run_record *record,
                           struct error *err);
/* Prints a line for each path, or with `json` adds them to that array. */
bool host_inputs_list(const struct store *store, const struct run_record *record, json_t *json,
                      struct error *err);
