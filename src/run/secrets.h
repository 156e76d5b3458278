/* Guesses which of a run's inputs should not be passed on. It can miss any of them. */
#pragma once

#include "run/record.h"

/* NULL if NAME=VALUE looks harmless. Otherwise what it has, such as "a password in a URL". */
const char *secrets_in_variable(const char *assignment);

/* Each adds a line, such as "/home/me/.netrc (by its name)", for what *out does not have yet. None
 * holds any of the secret. The second is for a run on the host's own files. */
void secrets_in_environment(struct string_list *out, const struct run_spec *spec);
bool secrets_in_host_files(struct string_list *out, const struct store *store,
                           const struct run_spec *spec, struct error *err);
