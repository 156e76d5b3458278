/* What a Rust thread waits for, as the standard library's frames on its stack tell it. */
#pragma once

#include "debug/stack/stack.h"

/* The frames must have their ranks. */
void rust_describe_wait(struct stack *stack);
