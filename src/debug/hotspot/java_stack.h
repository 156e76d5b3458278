/* Makes a thread's native stack into one with Java's frames, its name and its locks. */
#pragma once

#include "debug/hotspot/activations.h"

/* As a language's `unwind`, `complete_stack`. */
enum unwound java_stack_unwind(struct frame_state *frame, struct frame_state *caller);
void java_stack_complete(struct stack *stack);

/* Inserts the Java frames that `host` stands for, and returns how many there are. */
size_t java_stack_insert(struct stack *stack, size_t index, struct frame_state *host);
