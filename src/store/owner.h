/* Creating things in a home. Root may be using another user's, under `sudo -E` or in a container,
 * so what root creates goes to the owner of the folder that it is in. */
#pragma once

#include "base/file.h"

/* As file_make_directories() and pending_file_open(). */
bool owner_make_directories(const char *path, struct error *err);
bool owner_open_pending(struct pending_file *out, const char *directory, struct error *err);

/* Opens a file for reading and writing, creating it if need be. Returns as open() does. */
int owner_open(const char *directory, const char *name);

/* If the home is why `err` was refused, replaces its hint with the way out. */
void owner_explain(const char *home, struct error *err);
