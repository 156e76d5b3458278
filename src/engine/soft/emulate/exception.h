/* Entering and leaving the guest's kernel: exceptions, interrupts and system calls. Each delivery
 * counts as one instruction, even if it ends in a triple fault. */
#pragma once

#include "engine/cpu.h"

struct soft;

/* Notes a fault for exception_deliver_fault(). Returns false. */
bool exception_raise(struct soft *engine, uint8_t vector, uint32_t error_code);

void exception_deliver_fault(struct soft *engine);
/* The #DB that cpu->debug_trap describes. */
void exception_deliver_debug(struct soft *engine);
/* The highest waiting interrupt. */
void exception_deliver_interrupt(struct soft *engine);
