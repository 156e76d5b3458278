#include "tests/engine/native.h"
#include "tests/engine/program.h"

enum { NEAR = 64, FAR = 256, SHARED_DATA = DATA + PAGE_BYTES };

unsigned program_free_register(struct program *program) {
    unsigned number;
    do
        number = random_below(program->random, NO_REGISTER);
    while (program->reserved >> number & 1);
    return number;
}

static bool needs_alignment(const struct pattern *pattern) {
    const char *name = ZydisMnemonicGetString(pattern->form.mnemonic);
    return pattern->form.memory_size >= 16 && (!pattern->encoding.vex || strstr(name, "mova") ||
                                               strstr(name, "dqa") || strstr(name, "movnt"));
}

/* May write prefixes. Sets *relative if the operand is to be made relative to rip. */
static struct host_operand choose_address(struct program *program, const struct pattern *pattern,
                                          bool *relative) {
    struct random *random = program->random;
    unsigned size = pattern->form.memory_size;
    int32_t reach = one_in(random, 8) ? FAR : NEAR;
    int32_t offset = (int32_t)random_below(random, 2ULL * reach) - reach;
    unsigned base = program->pointers[random_below(random, PROGRAM_POINTERS)];
    /* Real CPUs disagree on whether SHA may be misaligned. */
    if (needs_alignment(pattern) && (pattern->form.extension == CPU_SHA || !one_in(random, 32)))
        return operand_at(NO_REGISTER, (int32_t)(WINDOW_LOW + SHARED_DATA) + (offset & -32));
    switch (random_below(random, 12)) {
    case 0:
        *relative = true;
        return operand_at(NO_REGISTER, SHARED_DATA + offset);
    case 1:
        return operand_at(NO_REGISTER, (int32_t)(WINDOW_LOW + SHARED_DATA) + offset);
    case 2:
        emit_byte(&program->out, PREFIX_GS);
        return operand_at(base, offset - SCENE_GS_BASE);
    case 3:
        emit_byte(&program->out, PREFIX_ADDRESS_SIZE);
        return operand_at(base, offset);
    case 4:
    case 5:
        return operand_indexed(base, program->index, random_below(random, 4), offset);
    case 6:
    case 7:
    case 8:
        if (!(pattern->form.memory_use & USE_WRITE))
            return operand_at(RSP, offset);
        if (size <= program->locals)
            return operand_at(RSP, (int32_t)random_below(random, program->locals - size + 1));
        return operand_at(base, offset);
    default:
        return operand_at(base, offset);
    }
}

/* Turns an operand with no base, which has just been written, into one relative to rip. */
static void make_relative(struct program *program, int32_t offset, unsigned immediate_size) {
    uint8_t *modrm = program->out.at - 2 - sizeof offset;
    *modrm = (*modrm & ~7) | RBP;
    program->out.at = modrm + 1;
    uint64_t end = program_address(program, program->out.at + sizeof offset + immediate_size);
    emit_immediate(&program->out, (int64_t)(program->window + offset - end), sizeof offset);
}

void program_pattern(struct program *program, const struct pattern *pattern) {
    struct random *random = program->random;
    const struct form *form = &pattern->form;
    struct encoding encoding = pattern->encoding;
    encoding.rex = one_in(random, 4);
    unsigned vvvv = pattern->has_vvvv ? random_below(random, 16) : 0;
    unsigned high = one_in(random, 3) ? 0 : random_below(random, 8);
    unsigned fields = opcodes_pick_fields(pattern, random);
    if (form->has_modrm) {
        bool relative = false;
        struct host_operand rm = pattern->memory ? choose_address(program, pattern, &relative)
                                                 : operand_register((fields & 7) | (high & 1) << 3);
        unsigned reg = fields >> 3 | (high & 2) << 2;
        emit_instruction(&program->out, encoding,
                         form->kind == KIND_BIT_STRING ? program->index : reg, vvvv, rm);
        if (relative)
            make_relative(program, rm.displacement, form->immediate_size);
    } else {
        emit_opcode(&program->out, encoding, high, vvvv);
    }
    if (form->absolute_address)
        emit_immediate(&program->out, (int64_t)(program->window + SHARED_DATA - fields), 8);
    emit_immediate(&program->out, (int64_t)scene_integer(random), form->immediate_size);
}

enum family { COMMON, INTEGER, ANY, EXTENDED, FAMILIES };

static bool belongs(const struct pattern *pattern, enum family family) {
    const struct form *form = &pattern->form;
    bool simple = form->kind == KIND_COPY || form->kind == KIND_SHIFT || form->kind == KIND_LEA ||
                  form->kind == KIND_BIT_SCAN || form->kind == KIND_BIT_STRING ||
                  form->kind == KIND_EXCHANGE;
    if (!simple || pattern->encoding.repeat != form->encoding.repeat)
        return false;
    if (family == EXTENDED)
        return form->extension;
    if (family == COMMON)
        return !pattern->encoding.size16 && form->has_modrm &&
               (form->mnemonic == ZYDIS_MNEMONIC_MOV || form->mnemonic == ZYDIS_MNEMONIC_ADD ||
                form->mnemonic == ZYDIS_MNEMONIC_CMP || form->mnemonic == ZYDIS_MNEMONIC_LEA);
    return family == ANY || !form->may_trap;
}

static const struct pattern *pick_pattern(struct random *random) {
    static struct {
        const struct pattern **list;
        size_t count;
    } families[FAMILIES];
    const struct patterns *all = opcodes_patterns();
    enum family family = one_in(random, 6)    ? ANY
                         : one_in(random, 16) ? EXTENDED
                                              : random_below(random, 2);
    if (!families[family].list) {
        families[family].list = memory_new(all->count, sizeof(const struct pattern *));
        for (size_t i = 0; i < all->count; i++)
            if (belongs(&all->list[i], family))
                families[family].list[families[family].count++] = &all->list[i];
    }
    return families[family].list[random_below(random, families[family].count)];
}

static bool writes_reserved(const struct program *program, const struct decoded *decoded) {
    for (size_t i = 0; i < decoded->info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
            (program->reserved >> opcodes_general(operand->reg.value) & 1))
            return true;
    }
    return false;
}

void program_instruction(struct program *program) {
    for (uint8_t *start = program->out.at;; program->out.at = start) {
        program_pattern(program, pick_pattern(program->random));
        struct decoded decoded;
        struct instruction insn = opcodes_model_decode(start);
        if (!opcodes_decode(start, &decoded) || (!program->intrude && !native_has(&insn.form)) ||
            writes_reserved(program, &decoded) ||
            (!program->intrude && (insn.flags.read & program->undefined)))
            continue;
        program->undefined &= ~insn.flags.written;
        program->undefined |= opcodes_undefined_flags(&decoded, UINT8_MAX);
        return;
    }
}
