/* Tells a program's assignment from the writes with which a collector moves objects, or a
 * collection its elements. */
#pragma once

#include "debug/language/objects.h"

/* As an object model's `classify_write`. */
enum write_effect relocation_classify(const struct stack *writer, struct object_value *value);
