/* What the options say of the guest's date. */
#pragma once

#include "cli/options/arguments.h"

/* The default for a guest whose TZ is `zone`, which is NULL for this machine's own. */
uint64_t epoch_default(const char *zone);

/* Whether files that are newer than the epoch get dates before it. */
bool epoch_backdates(const struct arguments *arguments);
