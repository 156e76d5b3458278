#include "engine/soft/emulate/x87.h"

#include "engine/soft/emulate/emulate.h"

enum tag { TAG_VALID, TAG_ZERO, TAG_SPECIAL, TAG_EMPTY };
enum { EXPONENT_MASK = 0x7fff, ENVIRONMENT_FIELDS = 7 };

void x87_take(struct cpu *cpu) {
    alignas(16) struct fxsave_area area;
    __asm__ volatile("fxsave64 %0" : "=m"(area));
    x87_from_area(&cpu->x87, &area);
    cpu->mxcsr = area.mxcsr;
}

void x87_put(const struct cpu *cpu) {
    alignas(16) struct fxsave_area area;
    x87_to_area(&cpu->x87, &area);
    area.mxcsr = cpu->mxcsr;
    memset(area.xmm, 0, sizeof area.xmm);
    __asm__ volatile("fxrstor64 %0"
                     :
                     : "m"(area)
                     : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",
                       "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
}

void x87_release(void) {
    static const uint32_t mxcsr = MXCSR_DEFAULT;
    __asm__ volatile("fninit; ldmxcsr %0" : : "m"(mxcsr));
}

void x87_set_status(struct x87_state *x87, uint16_t status) {
    struct x87_state before = *x87;
    x87->status = status;
    for (unsigned i = 0; i < ARRAY_LENGTH(x87->stack); i++)
        memcpy(x87->stack[i], before.stack[(i + x87_top(x87) - x87_top(&before)) & 7],
               sizeof x87->stack[i]);
}

static void initialise(struct x87_state *x87) {
    x87_set_status(x87, 0);
    x87->control = X87_DEFAULT_CONTROL;
    x87->in_use = 0;
}

static enum tag tag_of(const struct x87_state *x87, unsigned physical) {
    const uint8_t *bytes = x87->stack[(physical - x87_top(x87)) & 7];
    uint64_t significand;
    memcpy(&significand, bytes, sizeof significand);
    unsigned exponent = (bytes[8] | (unsigned)bytes[9] << 8) & EXPONENT_MASK;
    if (!(x87->in_use >> physical & 1))
        return TAG_EMPTY;
    if (exponent == 0)
        return significand ? TAG_SPECIAL : TAG_ZERO;
    return exponent == EXPONENT_MASK || !(significand >> 63) ? TAG_SPECIAL : TAG_VALID;
}

/* The image is seven fields of `width` bytes, and for FNSAVE and FRSTOR then the registers. */
static bool store_environment(struct soft *engine, const struct instruction *insn, unsigned width,
                              bool with_stack) {
    struct x87_state *x87 = &engine->cpu->x87;
    uint32_t reserved = 0xffff0000;
    uint32_t fields[ENVIRONMENT_FIELDS] = {reserved | x87->control, reserved | x87->status,
                                           reserved, [6] = reserved};
    for (unsigned i = 0; i < ARRAY_LENGTH(x87->stack); i++)
        fields[2] |= (uint32_t)tag_of(x87, i) << 2 * i;
    uint8_t image[sizeof fields + sizeof x87->stack];
    for (size_t i = 0; i < ENVIRONMENT_FIELDS; i++)
        memcpy(image + i * width, &fields[i], width);
    memcpy(image + ENVIRONMENT_FIELDS * width, x87->stack, sizeof x87->stack);
    if (!emulate_store(engine, insn, image,
                       ENVIRONMENT_FIELDS * width + (with_stack ? sizeof x87->stack : 0)))
        return false;
    x87->control |= X87_EXCEPTIONS;
    if (with_stack)
        initialise(x87);
    return true;
}

static bool load_environment(struct soft *engine, const struct instruction *insn, unsigned width,
                             bool with_stack) {
    struct x87_state *x87 = &engine->cpu->x87;
    if (x87->status & X87_ERROR_SUMMARY)
        return exception_raise(engine, VECTOR_X87, 0);
    uint8_t image[ENVIRONMENT_FIELDS * sizeof(uint32_t) + sizeof x87->stack];
    if (!emulate_load(engine, insn, image,
                      ENVIRONMENT_FIELDS * width + (with_stack ? sizeof x87->stack : 0)))
        return false;
    uint16_t fields[3];
    for (size_t i = 0; i < ARRAY_LENGTH(fields); i++)
        memcpy(&fields[i], image + i * width, sizeof fields[i]);
    x87->control = fields[0];
    x87_set_status(x87, fields[1]);
    x87->in_use = 0;
    for (unsigned i = 0; i < ARRAY_LENGTH(x87->stack); i++)
        x87->in_use |= (unsigned)((fields[2] >> 2 * i & 3) != TAG_EMPTY) << i;
    if (with_stack)
        memcpy(x87->stack, image + ENVIRONMENT_FIELDS * width, sizeof x87->stack);
    return true;
}

bool emulate_x87_environment(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    ZydisMnemonic mnemonic = insn->form.mnemonic;
    bool with_stack = mnemonic == ZYDIS_MNEMONIC_FNSAVE || mnemonic == ZYDIS_MNEMONIC_FRSTOR;
    unsigned width = insn->form.encoding.size16 && !insn->form.encoding.wide ? 2 : 4;
    bool done = true;
    x87_take(cpu);
    if (mnemonic == ZYDIS_MNEMONIC_FNINIT)
        initialise(&cpu->x87);
    else if (insn->form.memory_use & USE_WRITE)
        done = store_environment(engine, insn, width, with_stack);
    else
        done = load_environment(engine, insn, width, with_stack);
    x87_normalise(&cpu->x87);
    x87_put(cpu);
    return done;
}
