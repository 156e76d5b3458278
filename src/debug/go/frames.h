/* Unwinds, names and ranks Go's frames from the runtime's own table. */
#pragma once

#include "debug/go/program.h"
#include "debug/language/language.h"

enum unwound go_unwind(struct frame_state *frame, struct frame_state *caller);
void go_complete_stack(struct stack *stack);

/* `file` may be NULL. */
enum rank go_rank_source(const struct go_program *program, const char *file);
