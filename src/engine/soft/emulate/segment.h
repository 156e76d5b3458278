/* Segment descriptors, as far as 64-bit code can tell. The model runs only 64-bit code in rings 0
 * and 3, has no call gates, and never sets a descriptor's accessed bit. A function that returns
 * false has noted a fault. */
#pragma once

#include "engine/cpu.h"

struct soft;

#define DESCRIPTOR_PRESENT (1ULL << 47)

static inline unsigned descriptor_ring(uint64_t descriptor) {
    return descriptor >> 45 & 3;
}

/* With the bit that tells code and data from system descriptors. */
static inline unsigned descriptor_type(uint64_t descriptor) {
    return descriptor >> 40 & 0x1f;
}

/* Checks that `selector` names present 64-bit code, and gives its ring. */
bool segment_check_code(struct soft *engine, uint16_t selector, unsigned *ring);
bool segment_check_stack(struct soft *engine, uint16_t selector, unsigned ring);

/* Checks the target of IRET or a far return. */
bool segment_check_return(struct soft *engine, uint16_t selector);
