/* The report of `check` as files for CI. `text` is check_text()'s. */
#pragma once

#include "cli/dossier.h"

void check_format_junit(struct buffer *out, const struct dossier *dossier, const char *text);
void check_format_summary(struct buffer *out, const struct dossier *dossier, const char *text);
