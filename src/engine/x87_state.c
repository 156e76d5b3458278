#include "engine/x87_state.h"

#include "base/memory.h"

#include <string.h>

enum { CONTROL_WRITABLE = 0x1f3f, CONTROL_ALWAYS = 0x40, HALF_VECTOR = 16 };

void x87_to_area(const struct x87_state *x87, struct fxsave_area *area) {
    area->control = x87->control;
    area->status = x87->status;
    area->in_use = (uint8_t)x87->in_use;
    memset(area->pointers, 0, sizeof area->pointers);
    memset(area->stack, 0, sizeof area->stack);
    for (size_t i = 0; i < ARRAY_LENGTH(x87->stack); i++)
        memcpy(area->stack[i], x87->stack[i], sizeof x87->stack[i]);
}

void x87_normalise(struct x87_state *x87) {
    x87->control = (x87->control & CONTROL_WRITABLE) | CONTROL_ALWAYS;
    x87->status &= ~(X87_ERROR_SUMMARY | X87_BUSY);
    if (x87->status & ~x87->control & X87_EXCEPTIONS)
        x87->status |= X87_ERROR_SUMMARY | X87_BUSY;
}

void x87_from_area(struct x87_state *x87, const struct fxsave_area *area) {
    x87->control = area->control;
    x87->status = area->status;
    x87->in_use = area->in_use;
    for (size_t i = 0; i < ARRAY_LENGTH(x87->stack); i++)
        memcpy(x87->stack[i], area->stack[i], sizeof x87->stack[i]);
    x87_normalise(x87);
}

void xsave_give_vectors(const struct cpu *cpu, struct xsave_area *area, unsigned components) {
    for (size_t i = 0; i < ARRAY_LENGTH(cpu->vector); i++) {
        if (components & XCR0_SSE)
            memcpy(area->legacy.xmm[i], cpu->vector[i], HALF_VECTOR);
        if (components & XCR0_AVX)
            memcpy(area->upper_halves[i], cpu->vector[i] + HALF_VECTOR, HALF_VECTOR);
    }
}

void xsave_take_vectors(struct cpu *cpu, const struct xsave_area *area, unsigned components) {
    for (size_t i = 0; i < ARRAY_LENGTH(cpu->vector); i++) {
        if (components & XCR0_SSE)
            memcpy(cpu->vector[i], area->legacy.xmm[i], HALF_VECTOR);
        if (components & XCR0_AVX)
            memcpy(cpu->vector[i] + HALF_VECTOR, area->upper_halves[i], HALF_VECTOR);
    }
}
