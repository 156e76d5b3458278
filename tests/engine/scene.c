#include "tests/engine/scene.h"

#include <Zydis/Zydis.h>

#define PICK(random, array) (array)[random_below(random, ARRAY_LENGTH(array))]

uint64_t scene_integer(struct random *random) {
    uint64_t bits = random_next(random);
    switch (random_below(random, 6)) {
    case 0:
        return random_below(random, 70);
    case 1:
        return (1ULL << (8 * (1 + bits % 8) - (bits >> 8 & 1)) % 64) - (bits >> 9 & 1);
    case 2:
        return (uint64_t)((int64_t)bits >> random_below(random, 64));
    case 3:
        return one_in(random, 3) ? 0 : bits << random_below(random, 64);
    default:
        return bits;
    }
}

static uint64_t random_exponent(struct random *random, unsigned bits) {
    uint64_t largest = (1ULL << bits) - 1;
    uint64_t middle = largest / 2;
    uint64_t choices[] = {0,
                          largest,
                          1,
                          largest - 1,
                          random_below(random, largest),
                          middle + random_below(random, 66),
                          middle - random_below(random, 66),
                          middle + random_below(random, 3),
                          middle - random_below(random, 3)};
    return PICK(random, choices);
}

static uint64_t random_fraction(struct random *random, unsigned bits) {
    uint64_t any = random_next(random);
    uint64_t choices[] = {0, 0, UINT64_MAX, any, any, any, any << 58, any >> 6};
    return PICK(random, choices) >> (64 - bits);
}

static uint64_t random_float(struct random *random, unsigned exponent_bits, unsigned bits) {
    uint64_t top = random_below(random, 2) << exponent_bits;
    top |= random_exponent(random, exponent_bits);
    return top << bits | random_fraction(random, bits);
}

void scene_extended(struct random *random, uint8_t bytes[10]) {
    uint16_t top = (uint16_t)random_exponent(random, 15);
    uint64_t significand = (uint64_t)((top != 0) != one_in(random, 32)) << 63;
    significand |= random_fraction(random, 63);
    top |= random_below(random, 2) << 15;
    memcpy(bytes, &significand, sizeof significand);
    memcpy(bytes + sizeof significand, &top, sizeof top);
}

void scene_fill(struct random *random, void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += 2 * sizeof(uint64_t)) {
        uint64_t words[2];
        uint64_t style = random_below(random, 9);
        for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
            words[i] = style < 2   ? random_float(random, 11, 52)
                       : style < 4 ? random_float(random, 8, 23) << 32
                       : style < 7 ? scene_integer(random)
                                   : random_next(random);
            if (style == 2 || style == 3)
                words[i] |= random_float(random, 8, 23);
        }
        if (style == 8)
            scene_extended(random, (uint8_t *)words);
        memcpy((uint8_t *)bytes + at, words, sizeof words);
    }
}

static void shuffle_x87(struct random *random, struct x87_state *x87) {
    uint64_t bits = random_next(random);
    x87->control = (uint16_t)bits | (one_in(random, 6) ? 0 : X87_EXCEPTIONS);
    x87->status = (uint16_t)(bits >> 16);
    if (!one_in(random, 8)) /* or else an exception may be pending */
        x87->status &= ~X87_EXCEPTIONS;
    x87->in_use = (uint8_t)(one_in(random, 6) ? bits >> 32 : ~(1U << (x87_top(x87) + 7) % 8));
    for (size_t i = 0; i < ARRAY_LENGTH(x87->stack); i++)
        scene_extended(random, x87->stack[i]);
    x87_normalise(x87);
}

void scene_shuffle(struct random *random, struct cpu *cpu) {
    for (size_t i = 0; i < ARRAY_LENGTH(cpu->general); i++)
        cpu->general[i] =
            i && one_in(random, 8) ? cpu->general[random_below(random, i)] : scene_integer(random);
    scene_fill(random, cpu->vector, sizeof cpu->vector);
    cpu->mxcsr = random_next(random) & MXCSR_MASK;
    cpu->mxcsr |= one_in(random, 8) ? 0 : MXCSR_DEFAULT;
    cpu_set_flags(cpu, random_next(random), FLAGS_STATUS | FLAG_DF);
    shuffle_x87(random, &cpu->x87);
}

static bool values_agree(const char *name, uint64_t expected, uint64_t got, struct buffer *out) {
    if (expected != got)
        buffer_format(out, "%s: expected %#lx, got %#lx\n", name, expected, got);
    return expected == got;
}

bool bytes_agree(const char *name, const void *expected, const void *got, size_t size,
                 struct buffer *out) {
    if (memcmp(expected, got, size) == 0)
        return true;
    const uint8_t *sides[] = {expected, got};
    size_t first = 0;
    while (sides[0][first] == sides[1][first])
        first++;
    for (size_t side = 0; side < ARRAY_LENGTH(sides); side++) {
        buffer_format(out, "%s from byte %#zx, %-8s", name, first, side ? "got" : "expected");
        for (size_t i = first; i < size && i < first + 16; i++)
            buffer_format(out, " %02x", sides[side][i]);
        buffer_format(out, "\n");
    }
    return false;
}

bool cpus_agree(const struct cpu *expected, const struct cpu *got, struct buffer *out) {
    bool same = values_agree("rip", expected->rip, got->rip, out);
    same &= values_agree("flags", cpu_flags(expected), cpu_flags(got), out);
    for (size_t i = 0; i < ARRAY_LENGTH(got->general); i++)
        same &= values_agree(ZydisRegisterGetString(ZYDIS_REGISTER_RAX + i), expected->general[i],
                             got->general[i], out);
    same &= bytes_agree("vectors", expected->vector, got->vector, sizeof got->vector, out);
    same &= values_agree("mxcsr", expected->mxcsr, got->mxcsr, out);
    same &= values_agree("x87 control", expected->x87.control, got->x87.control, out);
    same &= values_agree("x87 status", expected->x87.status, got->x87.status, out);
    same &= values_agree("x87 tags", expected->x87.in_use, got->x87.in_use, out);
    same &= bytes_agree("x87", expected->x87.stack, got->x87.stack, sizeof got->x87.stack, out);
    same &= values_agree("cr2", expected->cr2, got->cr2, out);
    return same & bytes_agree("counts", &expected->counts, &got->counts, sizeof got->counts, out);
}

bool endings_agree(const struct ending *expected, const struct ending *got, struct buffer *out) {
    bool same = values_agree("exception", expected->vector, got->vector, out);
    same &= values_agree("error code", expected->error_code, got->error_code, out);
    same &= cpus_agree(&expected->cpu, &got->cpu, out);
    return same & bytes_agree("data", expected->data, got->data, DATA_BYTES, out);
}

void scene_disassemble(const struct scene *scene, uint64_t rip, struct buffer *out) {
    size_t at = (uint32_t)rip - WINDOW_LOW - CODE;
    ZydisDisassembledInstruction insn;
    for (; at < CODE_BYTES && scene->code[at] != INT3 &&
           ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, rip, scene->code + at,
                                              CODE_BYTES - at, &insn));
         at += insn.info.length, rip += insn.info.length) {
        buffer_format(out, "%lx  %-48s", rip, insn.text);
        for (size_t i = 0; i < insn.info.length; i++)
            buffer_format(out, " %02x", scene->code[at + i]);
        buffer_format(out, "\n");
    }
}

bool scene_stores_mmx(const struct scene *scene, uint64_t rip) {
    size_t at = (uint32_t)rip - WINDOW_LOW - CODE;
    ZydisDisassembledInstruction insn;
    return at < CODE_BYTES &&
           ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, rip, scene->code + at,
                                              CODE_BYTES - at, &insn)) &&
           insn.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
           insn.operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           ZydisRegisterGetClass(insn.operands[1].reg.value) == ZYDIS_REGCLASS_MMX;
}

_Static_assert(offsetof(struct launch, general) == 832, "launch_code relies on it");
ASSEMBLY(launch_code, "mov $7, %eax; xor %edx, %edx; xrstor64 (%rdi); lea 832(%rdi), %rsp\n"
                      ".irp r, ax, cx, dx, bx, bp, bp, si, di, 8, 9, 10, 11, 12, 13, 14, 15\n"
                      "pop %r\\r\n"
                      ".endr\n"
                      "iretq");

void launch_prepare(struct launch *launch, const struct cpu *cpu) {
    *launch = (struct launch){
        .legacy.mxcsr = cpu->mxcsr,
        .header = {XCR0_ALL},
        .rip = cpu->rip,
        .cs = cpu->selector[SEGMENT_CS],
        .flags = cpu_flags(cpu),
        .rsp = cpu->general[RSP],
        .ss = cpu->selector[SEGMENT_SS],
    };
    x87_to_area(&cpu->x87, &launch->legacy);
    memcpy(launch->general, cpu->general, sizeof launch->general);
    for (size_t i = 0; i < ARRAY_LENGTH(cpu->vector); i++) {
        memcpy(launch->legacy.xmm[i], cpu->vector[i], sizeof launch->legacy.xmm[i]);
        memcpy(launch->upper_halves[i], cpu->vector[i] + 16, sizeof launch->upper_halves[i]);
    }
}
