/* Java's variables, and what the names, members and subscripts of an expression mean. */
#pragma once

#include "debug/language/language.h"

extern const struct object_model java_objects;

/* As a language's `variables`. */
void java_list_variables(struct variables *out, const struct frame *frame);
