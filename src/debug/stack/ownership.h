/* Telling a program's own code from that of its runtime and the libraries that it uses. */
#pragma once

#include "debug/stack/stack.h"

/* Whether this is libc, the loader, a language's standard library or a sanitizer. */
bool ownership_is_runtime(const char *module_path);

/* Sets each frame's `own`, and the stack's. */
void ownership_mark(struct stack *stack);
