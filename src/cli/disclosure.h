/* What the commands that write a run to a file refuse to carry, and say that they do carry. */
#pragma once

#include "cli/options/arguments.h"
#include "share/secrets.h"

#define OPTION_ALLOW_SECRETS                                                                       \
    { "allow-secrets", NULL, "Write it even if it carries likely secrets.", 0 }

/* Names the secrets, and fails if there are any, unless they are allowed. */
bool disclosure_check(const struct secrets *secrets, const struct arguments *arguments,
                      struct error *err);
/* `subject` begins the sentence. */
void disclosure_print(const char *subject, const struct run_record *record, bool replayable);
