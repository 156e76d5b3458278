/* The values of --env, --env-file and --mount, which are written as they are for `docker run`. */
#pragma once

#include "base/text.h"
#include "run/mounts.h"

/* Appends "NAME=VALUE". A bare "NAME" takes its value from our own environment, if it has one. */
bool docker_parse_variable(struct string_list *out, const char *text, struct error *err);

/* The same for each line that is not blank or a # comment. Quotes are part of a value. */
bool docker_read_env_file(struct string_list *out, const char *path, struct error *err);

/* "HOST:GUEST[:OPTION,...]". The caller frees *source and mount->path in any case. */
bool docker_parse_mount(char **source, struct mount *mount, const char *text, struct error *err);
