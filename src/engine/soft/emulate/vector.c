/* Vector instructions whose accesses depend on a mask, and the approximations that hosts do
 * differently. */
#include "engine/soft/emulate/emulate.h"
#include "engine/soft/emulate/x87.h"

#include <xmmintrin.h>

enum { XMM_BYTES = 16, YMM_BYTES = 32, MMX_BYTES = 8 };

static unsigned vector_bytes(const struct instruction *insn) {
    return insn->form.encoding.vector256 ? YMM_BYTES : XMM_BYTES;
}

bool emulate_read_vector(struct soft *engine, const struct instruction *insn, uint8_t *data,
                         unsigned size) {
    if (!insn->memory) {
        memcpy(data, engine->cpu->vector[insn->rm], size);
        return true;
    }
    if (size == XMM_BYTES && !insn->form.encoding.vex &&
        emulate_address(engine->cpu, &insn->address) % XMM_BYTES)
        return emulate_forbidden(engine, insn);
    return emulate_load(engine, insn, data, size);
}

static bool is_selected(const uint8_t *mask, unsigned element, unsigned size) {
    return mask[element * size + size - 1] >> 7;
}

bool emulate_gather(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    if (!insn->has_sib || insn->reg == insn->rm || insn->reg == insn->vvvv ||
        insn->rm == insn->vvvv)
        return emulate_invalid(engine, insn);
    unsigned size = insn->form.encoding.wide ? 8 : 4;
    unsigned index_size = insn->form.encoding.opcode & 1 ? 8 : 4;
    unsigned count = vector_bytes(insn) / (size > index_size ? size : index_size);
    uint8_t *result = cpu->vector[insn->reg];
    uint8_t *mask = cpu->vector[insn->vvvv];
    for (unsigned i = 0; i < count; i++) {
        uint64_t index = 0;
        memcpy(&index, cpu->vector[insn->rm] + i * index_size, index_size);
        struct address address = insn->address;
        address.index = NO_REGISTER;
        address.displacement =
            (int64_t)((uint64_t)address.displacement +
                      ((uint64_t)sign_extend(index, index_size) << address.scale));
        if (is_selected(mask, i, size) &&
            !mmu_read(engine, emulate_address(cpu, &address), result + i * size, size, AS_CURRENT))
            return false;
        memset(mask + i * size, 0, size);
    }
    memset(result + count * size, 0, YMM_BYTES - count * size);
    memset(mask, 0, YMM_BYTES);
    return true;
}

/* Every selected element is checked before any is written. They lie within two pages, so the range
 * from the first to the last touches no page that none of them does. */
static bool move_selected(struct soft *engine, uint64_t address, uint8_t *data, const uint8_t *mask,
                          unsigned bytes, unsigned size, enum access access) {
    unsigned first = 0;
    unsigned end = bytes / size;
    while (first < end && !is_selected(mask, first, size))
        first++;
    while (end > first && !is_selected(mask, end - 1, size))
        end--;
    if (first == end)
        return true;
    uint8_t memory[YMM_BYTES];
    struct span span;
    if (!mmu_resolve(engine, address + first * size, (end - first) * size, access, AS_CURRENT,
                     &span))
        return false;
    span_read(&span, memory + first * size);
    bool writes = access == ACCESS_WRITE;
    for (unsigned i = first; i < end; i++)
        if (is_selected(mask, i, size))
            memcpy((writes ? memory : data) + i * size, (writes ? data : memory) + i * size, size);
    if (writes)
        span_write(&span, memory + first * size);
    return true;
}

bool emulate_masked_move(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    ZydisMnemonic mnemonic = insn->form.mnemonic;
    unsigned size =
        mnemonic == ZYDIS_MNEMONIC_VMASKMOVPD || mnemonic == ZYDIS_MNEMONIC_VPMASKMOVQ ? 8 : 4;
    bool stores = insn->form.memory_use & USE_WRITE;
    uint8_t loaded[YMM_BYTES] = {0};
    if (!move_selected(engine, emulate_address(cpu, &insn->address),
                       stores ? cpu->vector[insn->reg] : loaded, cpu->vector[insn->vvvv],
                       vector_bytes(insn), size, stores ? ACCESS_WRITE : ACCESS_READ))
        return false;
    if (!stores)
        memcpy(cpu->vector[insn->reg], loaded, sizeof loaded);
    return true;
}

/* MASKMOVQ and MASKMOVDQU. */
bool emulate_masked_bytes(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    struct address at_rdi = insn->address;
    at_rdi.base = RDI;
    uint64_t address = emulate_address(cpu, &at_rdi);
    if (insn->form.mnemonic != ZYDIS_MNEMONIC_MASKMOVQ)
        return move_selected(engine, address, cpu->vector[insn->reg], cpu->vector[insn->rm],
                             XMM_BYTES, 1, ACCESS_WRITE);
    x87_take(cpu);
    if (cpu->x87.status & X87_ERROR_SUMMARY)
        return exception_raise(engine, VECTOR_X87, 0);
    unsigned top = x87_top(&cpu->x87);
    if (!move_selected(engine, address, cpu->x87.stack[(insn->reg - top) & 7],
                       cpu->x87.stack[(insn->rm - top) & 7], MMX_BYTES, 1, ACCESS_WRITE))
        return false;
    x87_set_status(&cpu->x87, cpu->x87.status & ~(7U << X87_TOP_SHIFT));
    cpu->x87.in_use = UINT8_MAX;
    x87_put(cpu);
    return true;
}

/* The model's approximation is the IEEE quotient, of the IEEE root for RSQRT, with denormal
 * operands and results taken as 0. */
static void approximate(uint8_t *result, const uint8_t *operand, bool root) {
    enum { DENORMALS_ARE_ZERO = 1 << 6, FLUSH_TO_ZERO = 1 << 15 };
    __m128 value = _mm_loadu_ps((const float *)operand);
    unsigned guests = _mm_getcsr();
    _mm_setcsr(MXCSR_DEFAULT | DENORMALS_ARE_ZERO | FLUSH_TO_ZERO);
    __asm__ volatile("" : "+x"(value)); /* keeps the arithmetic after the change of mode */
    value = _mm_div_ps(_mm_set1_ps(1), root ? _mm_sqrt_ps(value) : value);
    __asm__ volatile("" : "+x"(value));
    _mm_setcsr(guests);
    _mm_storeu_ps((float *)result, value);
}

bool emulate_reciprocal(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    struct encoding encoding = insn->form.encoding;
    bool scalar = encoding.repeat;
    unsigned bytes = scalar ? sizeof(float) : vector_bytes(insn);
    uint8_t values[YMM_BYTES] = {0};
    if (!emulate_read_vector(engine, insn, values, bytes))
        return false;
    for (unsigned i = 0; i < bytes; i += XMM_BYTES)
        approximate(values + i, values + i, !(encoding.opcode & 1));

    uint8_t *result = cpu->vector[insn->reg];
    if (encoding.vex) {
        memmove(result, cpu->vector[insn->vvvv], XMM_BYTES);
        memset(result + XMM_BYTES, 0, YMM_BYTES - XMM_BYTES);
    }
    memcpy(result, values, bytes);
    return true;
}
