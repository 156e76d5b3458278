/* The options that say how a guest is executed, as opposed to what is. None changes a run. */
#pragma once

#include "cli/options/arguments.h"
#include "cli/session.h"

extern const struct option_group execution_options;

bool execution_request_read(struct execution_request *out, const struct arguments *arguments,
                            struct error *err);
