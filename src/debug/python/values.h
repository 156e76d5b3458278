/* Python's variables, attributes and elements, for `where` and `blame`. */
#pragma once

#include "debug/language/language.h"

extern const struct object_model python_objects;

void python_variables(struct variables *out, const struct frame *frame);
