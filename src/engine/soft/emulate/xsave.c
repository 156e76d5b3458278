/* FXSAVE, XSAVE and their inverses. Hosts differ in MXCSR_MASK, in the x87 pointers, and in when
 * they report a component as unused; the model reports every component as in use. */
#include "engine/soft/emulate/emulate.h"
#include "engine/soft/emulate/x87.h"

enum { FXSAVE_ALIGNMENT = 16, XSAVE_ALIGNMENT = 64 };

static bool is_extended(const struct instruction *insn) {
    return (insn->reg & 7) >= 4; /* 0F AE /0 and /1 are FXSAVE and FXRSTOR */
}

static unsigned components_of(const struct cpu *cpu, const struct instruction *insn) {
    return is_extended(insn) ? cpu->xcr0 & cpu->general[RAX] : XCR0_X87 | XCR0_SSE;
}

/* Reads as much of the area as the instruction has to do with. */
static bool open_area(struct soft *engine, const struct instruction *insn, enum access access,
                      struct span *span, struct xsave_area *area) {
    uint64_t address = emulate_address(engine->cpu, &insn->address);
    if (address % (is_extended(insn) ? XSAVE_ALIGNMENT : FXSAVE_ALIGNMENT))
        return emulate_forbidden(engine, insn);
    unsigned size =
        is_extended(insn) ? offsetof(struct xsave_area, upper_halves) : sizeof area->legacy;
    if (components_of(engine->cpu, insn) & XCR0_AVX)
        size = sizeof *area;
    if (!mmu_resolve(engine, address, size, access, AS_CURRENT, span))
        return false;
    span_read(span, area);
    return true;
}

bool emulate_save_state(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    unsigned components = components_of(cpu, insn);
    struct xsave_area area = {0};
    struct span span;
    if (!open_area(engine, insn, ACCESS_WRITE, &span, &area))
        return false;
    x87_take(cpu);
    if (components & XCR0_X87)
        x87_to_area(&cpu->x87, &area.legacy);
    if (components & (XCR0_SSE | XCR0_AVX)) {
        area.legacy.mxcsr = cpu->mxcsr;
        area.legacy.mxcsr_mask = MXCSR_MASK;
    }
    xsave_give_vectors(cpu, &area, components);
    if (is_extended(insn))
        area.in_use |= components;
    span_write(&span, &area);
    return true;
}

bool emulate_restore_state(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    unsigned components = components_of(cpu, insn);
    struct xsave_area area = {0};
    struct span span;
    if (!open_area(engine, insn, ACCESS_READ, &span, &area))
        return false;
    uint64_t in_use = is_extended(insn) ? area.in_use : components;
    bool has_mxcsr = components & (XCR0_SSE | XCR0_AVX);
    if ((is_extended(insn) &&
         ((in_use & ~cpu->xcr0) || area.must_be_zero[0] || area.must_be_zero[1])) ||
        (has_mxcsr && area.legacy.mxcsr > MXCSR_MASK))
        return emulate_forbidden(engine, insn);

    if (!(components & XCR0_X87) || !has_mxcsr)
        x87_take(cpu);
    if (components & XCR0_X87) {
        cpu->x87 = (struct x87_state){.control = X87_DEFAULT_CONTROL};
        if (in_use & XCR0_X87)
            x87_from_area(&cpu->x87, &area.legacy);
    }
    if (has_mxcsr)
        cpu->mxcsr = area.legacy.mxcsr;
    x87_put(cpu);
    if (!(in_use & XCR0_SSE))
        memset(area.legacy.xmm, 0, sizeof area.legacy.xmm);
    if (!(in_use & XCR0_AVX))
        memset(area.upper_halves, 0, sizeof area.upper_halves);
    xsave_take_vectors(cpu, &area, components);
    return true;
}

bool emulate_load_mxcsr(struct soft *engine, const struct instruction *insn) {
    uint32_t mxcsr;
    if (!emulate_load(engine, insn, &mxcsr, sizeof mxcsr))
        return false;
    if (mxcsr > MXCSR_MASK)
        return emulate_forbidden(engine, insn);
    __builtin_ia32_ldmxcsr(mxcsr);
    return true;
}
