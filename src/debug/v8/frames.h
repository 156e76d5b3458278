/* Unwinds V8's frames, and puts JavaScript's in their place. The functions are those of
 * struct language. */
#pragma once

#include "debug/language/language.h"

enum unwound v8_unwind(struct frame_state *frame, struct frame_state *caller);
void v8_complete_stack(struct stack *stack);
