/* Making container images out of tars, in a test's scratch directory. */
#pragma once

#include "tests/input/fixture.h"

/* Adds the bytes to the layout's blobs, and returns a descriptor with `more` among its members. The
 * caller frees it, and each other descriptor. */
char *put_blob(const char *layout, const char *text, const char *more);

/* `layers` are names of tars with spaces between. Where NAME.packed exists, that is what is stored.
 * `config` and `more` are members for the config and the descriptor, each with a comma after it. */
char *put_manifest(const char *layout, const char *layers, const char *config, const char *more);

__attribute__((format(printf, 2, 3))) void put_index(const char *layout, const char *format, ...);

/* A layout of one image. */
void put_layout(const char *layout, const char *layers);
