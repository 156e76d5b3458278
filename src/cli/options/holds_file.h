/* Reads the file of --decisions: holds as the JSON that `check` and `show` print. */
#pragma once

#include "run/holds.h"

/* The file has an array of them, or an object whose "decisions" is one. */
bool holds_file_read(struct holds *out, const char *path, struct error *err);
