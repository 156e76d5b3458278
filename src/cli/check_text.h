/* The report of `check` in words. Whatever the guest did, it is printable UTF-8. */
#pragma once

#include "cli/dossier.h"
#include "cli/options/arguments.h"

#define CHECK_UNTESTED_HEADLINE "The command did not run its tests, so nothing was searched."

/* The caller frees both. The first is one line, which the second starts with. Without `counts`, it
 * leaves out what is in check_counts.h. */
char *check_headline(const struct dossier *dossier);
char *check_text(const struct dossier *dossier, const struct arguments *arguments, bool counts);
