/* Lets a container image say how its command runs, wherever the options do not. */
#pragma once

#include "cli/options/arguments.h"
#include "run/spec.h"

/* For a new spec that has its operands, but not yet the variables that were given. `settings` is a
 * root image's, and may be NULL. Fails if there is no command in the end. */
bool image_settings_apply(struct run_spec *spec, const char *settings,
                          const struct arguments *arguments, struct error *err);

/* For the spec of a stored run. */
bool image_settings_check_entrypoint(const struct run_spec *spec, const struct arguments *arguments,
                                     struct error *err);
