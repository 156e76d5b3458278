/* The options that say what counts as a failure in a search. */
#pragma once

#include "cli/options/arguments.h"
#include "judge/properties.h"

extern const struct option_group property_options;

/* Scripts are read from `exchange` if it is not NULL. The caller releases *out in any case. */
bool properties_read(struct properties *out, const struct arguments *arguments,
                     const char *exchange, struct error *err);
