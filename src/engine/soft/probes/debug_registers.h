/* The guest's own breakpoints and watchpoints, DR0 to DR7. Pages that they cover stay out of the
 * TLB, so only instructions that touch such a page are single-stepped. */
#pragma once

#include "engine/soft/mmu/paging.h"

static inline bool debug_registers_armed(const struct cpu *cpu) {
    return cpu->dr7 & DR7_ENABLED;
}

/* DR6's bits for the enabled breakpoints that an access triggers. */
unsigned debug_registers_match(const struct cpu *cpu, uint64_t address, unsigned size,
                               enum access access);

static inline bool debug_registers_cover_page(const struct cpu *cpu, uint64_t address, bool code) {
    return debug_registers_armed(cpu) && debug_registers_match(cpu, page_of(address), PAGE_BYTES,
                                                               code ? ACCESS_FETCH : ACCESS_WRITE);
}
