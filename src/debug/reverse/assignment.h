/* Finds the write with which a program gave a variable its value. A runtime's own writes, as when a
 * collector moves an object or a table grows, are passed over. */
#pragma once

#include "debug/reverse/blame.h"
#include "debug/values/evaluation.h"

/* As blame_find(). The view is of the timeline. If the variable has moved, this changes *subject
 * and the object of *value to where it was at the time of the write. */
bool assignment_find(struct blame *out, struct timeline *timeline, const struct view *view,
                     struct trace *trace, struct blame_subject *subject, struct evaluation *value,
                     struct error *err);
