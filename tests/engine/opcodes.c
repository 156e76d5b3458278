#include "tests/engine/opcodes.h"

bool opcodes_encoding(unsigned number, struct encoding *out) {
    static const uint8_t repeats[] = {0, PREFIX_REP, PREFIX_REPNE};
    static const uint8_t not_opcodes[] = {0x0f, 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                          0x66, 0x67, 0xc4, 0xc5, 0xf0, 0xf2, 0xf3};
    *out = (struct encoding){
        .size16 = number & 1,
        .wide = number >> 1 & 1,
        .vex = number >> 2 & 1,
        .vector256 = number >> 3 & 1,
        .opcode = (uint8_t)(number >> 4),
        .map = number >> 12 & 3,
        .repeat = repeats[number >> 14],
    };
    if (out->vex)
        return out->map != MAP_ONE_BYTE && !(out->size16 && out->repeat);
    if (out->vector256)
        return false;
    if (out->map == MAP_ONE_BYTE)
        return (out->opcode & 0xf0) != PREFIX_REX &&
               !memchr(not_opcodes, out->opcode, sizeof not_opcodes);
    return out->map != MAP_0F || (out->opcode != 0x38 && out->opcode != 0x3a);
}

uint8_t opcodes_modrm(unsigned number) {
    return (uint8_t)(number < 8 ? number << 3 : 0xc0 | (number - 8));
}

struct instruction opcodes_decode_as(enum cpu_model model, const uint8_t *bytes) {
    static struct decoder decoders[CPU_MODEL_KVM_AMD + 1];
    struct instruction insn;
    decoders[model].model = model;
    decode(&decoders[model], bytes, MAX_INSTRUCTION_BYTES, 0, &insn);
    return insn;
}

static struct instruction example(struct encoding encoding, uint8_t modrm, unsigned vvvv,
                                  bool lock) {
    uint8_t bytes[MAX_INSTRUCTION_BYTES] = {PREFIX_LOCK};
    struct emitter out = {bytes + lock};
    emit_opcode(&out, encoding, 0, vvvv);
    emit_byte(&out, modrm);
    return opcodes_model_decode(bytes);
}

static void add_patterns(struct patterns *patterns, size_t *capacity, struct encoding encoding) {
    size_t first = patterns->count;
    for (unsigned i = 0; i < MODRMS; i++) {
        uint8_t modrm = opcodes_modrm(i);
        struct instruction insn = example(encoding, modrm, 0, false);
        if (insn.form.kind == KIND_INVALID && encoding.vex) /* a gather's registers must differ */
            insn = example(encoding, modrm, 1, false);
        if (insn.form.kind == KIND_INVALID)
            continue;
        size_t at = first;
        while (at < patterns->count &&
               (patterns->list[at].form.mnemonic != insn.form.mnemonic ||
                patterns->list[at].form.kind != insn.form.kind ||
                patterns->list[at].form.memory_size != insn.form.memory_size ||
                patterns->list[at].memory != insn.memory))
            at++;
        if (at == patterns->count) {
            patterns->list =
                memory_grow(patterns->list, capacity, ++patterns->count, sizeof *patterns->list);
            patterns->list[at] = (struct pattern){
                .encoding = encoding,
                .form = insn.form,
                .memory = insn.memory,
                .has_vvvv = encoding.vex && example(encoding, modrm, 1, false).form.kind,
                .lockable = example(encoding, modrm, 0, true).form.kind != KIND_INVALID,
            };
        }
        patterns->list[at].fields |= 1ULL << (modrm & 63);
    }
}

const struct patterns *opcodes_patterns(void) {
    static struct patterns patterns;
    static size_t capacity;
    struct encoding encoding;
    for (unsigned number = patterns.count ? ENCODINGS : 0; number < ENCODINGS; number++)
        if (opcodes_encoding(number, &encoding))
            add_patterns(&patterns, &capacity, encoding);
    return &patterns;
}

unsigned opcodes_pick_fields(const struct pattern *pattern, struct random *random) {
    uint64_t fields = pattern->fields;
    for (uint64_t skip = random_below(random, __builtin_popcountll(fields)); skip; skip--)
        fields &= fields - 1;
    return (unsigned)__builtin_ctzll(fields);
}

bool opcodes_decode(const uint8_t *bytes, struct decoded *out) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    /* These modes are all of later CPUs. */
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_CET, ZYAN_FALSE);
    for (int mode = ZYDIS_DECODER_MODE_CLDEMOTE; mode <= ZYDIS_DECODER_MODE_MAX_VALUE; mode++)
        ZydisDecoderEnableMode(&decoder, mode, ZYAN_FALSE);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, MAX_INSTRUCTION_BYTES, &out->info,
                                             out->operands)))
        return false;
    /* Zydis 4.0 takes "no base" for r13d when there are both REX.B and an address-size prefix. */
    for (size_t i = 0; i < out->info.operand_count && out->info.raw.modrm.mod == 0; i++) {
        ZydisDecodedOperand *operand = &out->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operand->mem.base == ZYDIS_REGISTER_R13D) {
            operand->mem.base = ZYDIS_REGISTER_NONE;
            operand->mem.disp.value = out->info.raw.disp.value;
        }
    }
    return true;
}

uint16_t opcodes_undefined_flags(const struct decoded *decoded, uint64_t rcx) {
    const ZydisDecodedInstruction *info = &decoded->info;
    if (info->mnemonic == ZYDIS_MNEMONIC_SBB) /* Zydis has its AF as undefined; no manual does */
        return 0;
    bool shifts = info->meta.category == ZYDIS_CATEGORY_SHIFT;
    if ((!shifts && info->meta.category != ZYDIS_CATEGORY_ROTATE) ||
        info->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX)
        return info->cpu_flags ? info->cpu_flags->undefined & FLAGS_STATUS : 0;
    const ZydisDecodedOperand *amount = &decoded->operands[info->operand_count_visible - 1];
    uint64_t count = amount->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? amount->imm.value.u : rcx;
    count &= info->operand_width == 64 ? 63 : 31;
    bool logical = info->mnemonic == ZYDIS_MNEMONIC_SHL || info->mnemonic == ZYDIS_MNEMONIC_SHR;
    return (count && shifts ? FLAG_AF : 0) | (count > 1 ? FLAG_OF : 0) |
           (logical && count >= info->operand_width ? FLAG_CF : 0);
}

unsigned opcodes_general(ZydisRegister reg) {
    unsigned number =
        ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) - ZYDIS_REGISTER_RAX;
    return number < NO_REGISTER ? number : NO_REGISTER;
}
