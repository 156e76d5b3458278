/* Says what a frame is doing in the words of its source, such as "reads this.balance". */
#pragma once

#include "debug/language/language.h"

/* As a language's `accesses`. */
void java_accesses_describe(const struct frame *frame, struct source_access *current,
                            struct source_access *previous);
