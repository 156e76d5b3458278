/* Tells whether a run started a test runner that `rewind suite` knows. It is only for advice, and
 * goes by command lines and output, since the run had no agents. */
#pragma once

#include "run/record.h"

/* *out is the first such runner's name, or NULL. */
bool known_runner_find(const char **out, const struct store *store, const struct run_record *record,
                       struct error *err);
