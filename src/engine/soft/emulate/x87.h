/* The x87 unit and MXCSR. During a run the guest's are in the host's, since no C code in the engine
 * uses floating point. A helper takes them out, works on cpu->x87 and cpu->mxcsr, and puts them
 * back. */
#pragma once

#include "engine/x87_state.h"

void x87_take(struct cpu *cpu);
void x87_put(const struct cpu *cpu);
/* Leaves the host's unit as C code expects it. */
void x87_release(void);

/* Registers stay where they are, so what ST(i) is changes with the top. */
void x87_set_status(struct x87_state *x87, uint16_t status);

static inline unsigned x87_top(const struct x87_state *x87) {
    return x87->status >> X87_TOP_SHIFT & 7;
}
