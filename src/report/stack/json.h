/* Stacks for scripts, as docs/commands.md describes them. The caller owns what is returned. */
#pragma once

#include "debug/stack/stack.h"

#include <jansson.h>

/* With `around` negative it has only the place: no variables and no source. */
json_t *stack_json_frame(const struct frame *frame, int around);

/* The frames from `first` up to `end`, with only their places. */
json_t *stack_json_places(const struct stack *stack, size_t first, size_t end);

/* A thread, with `frames` from its own frame outwards, and `inner_frames`. Own frames and the one
 * numbered `chosen` have variables and source; with SIZE_MAX, all do. */
json_t *stack_json(const struct stack *stack, unsigned around, size_t chosen);
