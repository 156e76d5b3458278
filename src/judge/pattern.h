/* The regular expressions that options take: those of `grep -E`, and \d. */
#pragma once

#include "base/error.h"

#include <regex.h>

/* `option` names it in messages. The caller owns *out, and releases it with pattern_destroy(),
 * which accepts NULL. */
bool pattern_compile(regex_t **out, const char *option, const char *pattern, struct error *err);
void pattern_destroy(regex_t *regex);
