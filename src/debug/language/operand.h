/* What a tracker of compiled code can tell from an instruction alone. */
#pragma once

#include "debug/symbols/process.h"

/* Whether the instruction at this address reaches its memory operand through the stack pointer. */
bool operand_is_on_stack(struct process *process, uint64_t rip);
