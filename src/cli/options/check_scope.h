/* The options of `check` that say what is varied, and from where. */
#pragma once

#include "cli/session.h"
#include "search/search.h"

extern const struct option_group scope_options;

/* Fills in the config's `causes` and `from`, which borrows from the arguments. */
bool scope_read(struct search_config *config, const struct arguments *arguments, struct error *err);

/* Opens the store and makes the spec of the command, the derivation or --run. It also settles what
 * in `from` depends on that. *out starts zeroed, and the caller releases it in any case. */
bool scope_make_spec(struct run_spec *out, struct search_config *config, struct session *session,
                     const struct arguments *arguments, struct error *err);

/* If nothing was found in a derivation of which only the tests were varied, says so. */
bool scope_suggest(const struct store *store, const struct search_config *config,
                   const struct search_result *result, struct error *err);
