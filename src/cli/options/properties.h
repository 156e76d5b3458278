/* The options of `check` that say what counts as a failure, and how it is told. */
#pragma once

#include "cli/options/arguments.h"
#include "judge/properties.h"

extern const struct option_group property_options;

/* Also refuses a report that could not be written, before any time is spent. The caller releases
 * *out in any case. */
bool properties_read(struct properties *out, const struct arguments *arguments, struct error *err);
