/* The x87 state as bits, and how the CPU saves it and the vector registers. */
#pragma once

#include "engine/cpu.h"

enum {
    X87_DEFAULT_CONTROL = 0x37f,
    X87_EXCEPTIONS = 0x3f, /* flags in the status word, and masks in the control word */
    X87_INVALID = 1 << 0,
    X87_DENORMAL = 1 << 1,
    X87_ZERO_DIVIDE = 1 << 2,
    X87_OVERFLOW = 1 << 3,
    X87_UNDERFLOW = 1 << 4,
    X87_PRECISION = 1 << 5,
    X87_STACK_FAULT = 1 << 6,
    X87_ERROR_SUMMARY = 1 << 7,
    X87_C0 = 1 << 8,
    X87_C1 = 1 << 9,
    X87_C2 = 1 << 10,
    X87_TOP_SHIFT = 11,
    X87_TOP = 7 << X87_TOP_SHIFT,
    X87_C3 = 1 << 14,
    X87_BUSY = 1 << 15,
};

/* FXSAVE's format, which XSAVE's starts with. */
struct fxsave_area {
    uint16_t control, status;
    uint8_t in_use;
    uint8_t pointers[19];
    uint32_t mxcsr, mxcsr_mask;
    uint8_t stack[8][16];
    uint8_t xmm[16][16];
    uint8_t available[96];
};

struct xsave_area {
    struct fxsave_area legacy;
    uint64_t in_use;
    uint64_t must_be_zero[2];
    uint64_t reserved[5];
    uint8_t upper_halves[16][16];
};

/* These copy the halves of the vector registers that are among `components`. */
void xsave_give_vectors(const struct cpu *cpu, struct xsave_area *area, unsigned components);
void xsave_take_vectors(struct cpu *cpu, const struct xsave_area *area, unsigned components);

void x87_to_area(const struct x87_state *x87, struct fxsave_area *area);
void x87_from_area(struct x87_state *x87, const struct fxsave_area *area);

/* Gives reserved and derived bits the values that every host would. */
void x87_normalise(struct x87_state *x87);
