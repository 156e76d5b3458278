/* Where JavaScript raises. The functions are those of struct language. */
#pragma once

#include "debug/language/language.h"

void v8_raise_sites(struct process *process, struct buffer *out);
bool v8_is_raising(const struct stack *stack, struct buffer *type);
