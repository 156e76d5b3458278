/* The options of `check` that say what is varied, and from where. */
#pragma once

#include "cli/session.h"
#include "search/search.h"

extern const struct option_group scope_options;

/* Fills in the config's `causes` and `from`, which borrows from the arguments. */
bool scope_read(struct search_config *config, const struct arguments *arguments, struct error *err);

/* For --run: opens the store, takes that run's spec, and works out a step that needs the run. The
 * caller releases *out in any case. */
bool scope_load_run(struct run_spec *out, struct search_config *config, struct session *session,
                    const struct arguments *arguments, struct error *err);
