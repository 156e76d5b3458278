/* DPPS and DPPD. Hosts add the products in different orders for different elements of the result,
 * which shows in the NaN that comes out. The model adds neighbours first, lower operand first. */
#include "engine/soft/emulate/emulate.h"
#include "engine/soft/emulate/x87.h"

#include <xmmintrin.h>

enum { LANE_BYTES = 16, MXCSR_FLAGS = 0x3f, MXCSR_MASKS_SHIFT = 7 };

static bool is_nan(uint64_t bits, unsigned size) {
    return size == sizeof(float) ? (bits & INT32_MAX) > 0x7f800000
                                 : (bits & INT64_MAX) > 0x7ff0000000000000;
}

static uint64_t combine(uint64_t left, uint64_t right, unsigned size, bool multiply) {
    uint64_t result = left;
    if (size == sizeof(float) && multiply)
        __asm__ volatile("mulss %1, %0" : "+x"(result) : "x"(right));
    else if (size == sizeof(float))
        __asm__ volatile("addss %1, %0" : "+x"(result) : "x"(right));
    else if (multiply)
        __asm__ volatile("mulsd %1, %0" : "+x"(result) : "x"(right));
    else
        __asm__ volatile("addsd %1, %0" : "+x"(result) : "x"(right));
    uint64_t quiet = 1ULL << (size == sizeof(float) ? 22 : 51);
    return is_nan(left, size) ? left | quiet : result;
}

/* The upper four bits of `choice` pick the products, and the lower four where their sum goes. */
static void multiply_lane(uint8_t *result, const uint8_t *left, const uint8_t *right, unsigned size,
                          unsigned choice) {
    unsigned count = LANE_BYTES / size;
    uint64_t terms[LANE_BYTES / sizeof(float)] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t factors[2] = {0};
        memcpy(&factors[0], left + i * size, size);
        memcpy(&factors[1], right + i * size, size);
        if (choice >> (4 + i) & 1)
            terms[i] = combine(factors[0], factors[1], size, true);
    }
    for (unsigned sums = count / 2; sums; sums /= 2)
        for (size_t i = 0; i < sums; i++)
            terms[i] = combine(terms[2 * i], terms[2 * i + 1], size, false);
    for (size_t i = 0; i < count; i++)
        if (choice >> i & 1)
            memcpy(result + i * size, terms, size);
}

bool emulate_dot_product(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    struct encoding encoding = insn->form.encoding;
    unsigned size = encoding.opcode & 1 ? sizeof(double) : sizeof(float);
    unsigned bytes = encoding.vector256 ? 2 * LANE_BYTES : LANE_BYTES;
    uint8_t right[sizeof *cpu->vector], result[sizeof *cpu->vector] = {0};
    if (!emulate_read_vector(engine, insn, right, bytes))
        return false;
    const uint8_t *left = cpu->vector[encoding.vex ? insn->vvvv : insn->reg];

    x87_take(cpu);
    _mm_setcsr((cpu->mxcsr | MXCSR_DEFAULT) & ~MXCSR_FLAGS);
    for (unsigned at = 0; at < bytes; at += LANE_BYTES)
        multiply_lane(result + at, left + at, right + at, size, (uint8_t)insn->immediate);
    unsigned raised = _mm_getcsr() & MXCSR_FLAGS;
    cpu->mxcsr |= raised;
    x87_put(cpu);
    if (raised & ~(cpu->mxcsr >> MXCSR_MASKS_SHIFT))
        return exception_raise(engine, VECTOR_SIMD, 0);
    memcpy(cpu->vector[insn->reg], result, encoding.vex ? sizeof result : LANE_BYTES);
    return true;
}
