/* --env and --env-file, which mean what they do to `docker run`, and --env-from. */
#pragma once

#include "cli/session.h"
#include "run/spec.h"

/* "NAME=VALUE", or "NAME" for its value in our own environment, if it has one. */
bool environment_set(struct run_spec *spec, const char *text, struct error *err);

/* One of those on each line that is not blank or a # comment. Quotes are part of a value. */
bool environment_read_file(struct run_spec *spec, const char *path, struct error *err);

/* Replaces all the variables with those of a stored run. The store must be open. */
bool environment_take_from_run(struct run_spec *spec, struct session *session, const char *name,
                               struct error *err);
