/* Says what a frame's instructions read, write and call, in the words of the source. */
#pragma once

#include "debug/language/language.h"

/* As struct language has them. */
void python_source_accesses(const struct frame *own, struct source_access *current,
                            struct source_access *previous);
bool python_has_just_begun(const struct frame *frame);
