/* The expressions of a language that has an object model: a name, followed by any number of
 * `.member` and `[subscript]`. A subscript is an integer, a quoted string or another expression. */
#pragma once

#include "debug/language/objects.h"

enum { PATH_MAX_NESTING = 64 };

enum evaluation_status { EVALUATED, UNKNOWN_NAME, REFUSED };

/* If it is refused because a part of it is null, *null_part is set to that part, and the caller
 * frees it. */
enum evaluation_status path_evaluate(struct object_value *out, char **null_part,
                                     const struct object_model *model, const struct frame *frame,
                                     const char *text, struct error *err);
