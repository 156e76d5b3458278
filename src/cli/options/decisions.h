/* Holds as JSON: what `check` and `show` print, and what --decisions reads back. */
#pragma once

#include "cli/story.h"

#include <jansson.h>

/* The holds that a run applied, each with where it landed. */
json_t *decisions_to_json(const struct story *story);

/* The file has such an array, or an object whose "decisions" is one. */
bool decisions_read_file(struct holds *out, const char *path, struct error *err);
