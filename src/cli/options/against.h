/* The options that test a fix against an old failure. */
#pragma once

#include "cli/options/arguments.h"

extern const struct option_group against_options;

/* Each is NULL if it was not given. */
struct against_request {
    const char *against; /* a run or a file */
    const char *save;    /* a path */
};

bool against_request_read(struct against_request *out, const struct arguments *arguments,
                          struct error *err);
