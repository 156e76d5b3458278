/* Unwinds a stack by one frame: from a frame's registers, it finds those of the caller. */
#pragma once

#include "debug/dwarf/frame_state.h"

enum unwound { UNWOUND, OUTERMOST, NOT_COVERED };

/* Fills in the process, module, registers and pc of a thread's innermost frame. */
void unwind_start(struct frame_state *out, struct process *process,
                  const struct engine_registers *registers, bool in_system_call);

/* Sets the frame's `cfa`, and the same fields of its caller, if it has one that can be found. */
bool unwind_step(struct frame_state *frame, struct frame_state *caller);
