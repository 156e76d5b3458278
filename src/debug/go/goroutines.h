/* The goroutines of a Go program that are on no thread. */
#pragma once

#include "debug/language/language.h"

/* There are none without debug information. */
void goroutines_visit(const struct view *view, const struct stack *thread, task_visitor *visit,
                      void *context);
