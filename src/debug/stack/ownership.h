/* Telling a program's own code from that of its runtime and the libraries that it uses. */
#pragma once

#include "debug/stack/frame.h"

#include <stddef.h>

/* Whether this is libc, the loader, a language's standard library or a sanitizer. */
bool ownership_is_runtime(const char *module_path);

/* By the path of a source file alone. */
enum rank ownership_rank_source(const char *file);
/* Of a native frame. */
enum rank ownership_rank(const struct frame *frame);

/* Sets each frame's `own` from the ranks, and returns the index of the innermost that is, or else
 * 0. */
size_t ownership_mark(struct frame *frames, size_t count);
