/* What `check` says once its search is over. */
#pragma once

#include "cli/options/arguments.h"
#include "cli/session.h"
#include "search/search.h"

/* The run that failed, or NULL. If both did, it is the perturbed one. */
const struct run_record *check_failing_run(const struct search_result *result);

/* Prints the result as the arguments ask, and sets the exit status. */
bool check_report(struct session *session, const struct arguments *arguments,
                  const struct search_config *config, const struct search_result *result,
                  int *status, struct error *err);
