#include "engine/instruction_set.h"

#define SET(name, membership) [ZYDIS_ISA_SET_##name] = {(membership), 0}
#define EXTENSION(name, membership, extension) [ZYDIS_ISA_SET_##name] = {(membership), (extension)}

static const struct instruction_set sets[ZYDIS_ISA_SET_MAX_VALUE + 1] = {
    SET(I86, SET_LISTED_ONLY),
    SET(I186, SET_LISTED_ONLY),
    SET(I286PROTECTED, SET_LISTED_ONLY),
    SET(I286REAL, SET_LISTED_ONLY),
    SET(I386, SET_LISTED_ONLY),
    SET(I486, SET_LISTED_ONLY),
    SET(I486REAL, SET_LISTED_ONLY),
    SET(PENTIUMREAL, SET_LISTED_ONLY),
    SET(PPRO, SET_LISTED_ONLY),
    SET(LONGMODE, SET_LISTED_ONLY),
    SET(LAHF, SET_LISTED_ONLY),
    SET(CMOV, SET_LISTED_ONLY),
    SET(CMPXCHG16B, SET_LISTED_ONLY),
    SET(FAT_NOP, SET_LISTED_ONLY),
    SET(PREFETCH_NOP, SET_LISTED_ONLY),
    SET(SSE_PREFETCH, SET_LISTED_ONLY),
    SET(PAUSE, SET_LISTED_ONLY),
    SET(CLFSH, SET_LISTED_ONLY),
    SET(FXSAVE, SET_LISTED_ONLY),
    SET(FXSAVE64, SET_LISTED_ONLY),
    SET(XSAVE, SET_LISTED_ONLY),
    SET(RDPMC, SET_LISTED_ONLY),
    SET(RDRAND, SET_LISTED_ONLY),
    SET(RDTSCP, SET_LISTED_ONLY),
    SET(X87, SET_HARMLESS),
    SET(FCMOV, SET_HARMLESS),
    SET(PENTIUMMMX, SET_HARMLESS),
    SET(SSE, SET_HARMLESS),
    SET(SSEMXCSR, SET_HARMLESS),
    SET(SSE2, SET_HARMLESS),
    SET(SSE2MMX, SET_HARMLESS),
    SET(SSE3, SET_HARMLESS),
    SET(SSE3X87, SET_HARMLESS),
    SET(SSSE3, SET_HARMLESS),
    SET(SSSE3MMX, SET_HARMLESS),
    SET(SSE4, SET_HARMLESS),
    SET(SSE42, SET_HARMLESS),
    SET(POPCNT, SET_HARMLESS),
    SET(AVX, SET_HARMLESS),
    SET(AVX2, SET_HARMLESS),
    SET(AVX2GATHER, SET_HARMLESS),
    SET(BMI1, SET_HARMLESS),
    SET(BMI2, SET_HARMLESS),
    SET(F16C, SET_HARMLESS),
    SET(FMA, SET_HARMLESS),
    SET(LZCNT, SET_HARMLESS),
    SET(MOVBE, SET_HARMLESS),
    EXTENSION(AES, SET_HARMLESS, CPU_AES),
    EXTENSION(AVXAES, SET_HARMLESS, CPU_AES),
    EXTENSION(PCLMULQDQ, SET_HARMLESS, CPU_PCLMULQDQ),
    EXTENSION(SHA, SET_HARMLESS, CPU_SHA),
    EXTENSION(ADOX_ADCX, SET_LISTED_ONLY, CPU_ADX),
    EXTENSION(RDWRFSGS, SET_LISTED_ONLY, CPU_FSGSBASE),
};

ZydisISASet instruction_set_id(const ZydisDecodedInstruction *decoded) {
    /* Zydis counts the 128-bit form as plain AVX. */
    if (decoded->mnemonic == ZYDIS_MNEMONIC_VPCLMULQDQ &&
        decoded->meta.isa_set == ZYDIS_ISA_SET_AVX)
        return ZYDIS_ISA_SET_PCLMULQDQ;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_FCOMI: /* from Zydis 4.1 these have a set of their own */
    case ZYDIS_MNEMONIC_FCOMIP:
    case ZYDIS_MNEMONIC_FUCOMI:
    case ZYDIS_MNEMONIC_FUCOMIP:
        return ZYDIS_ISA_SET_PPRO;
    default:
        return decoded->meta.isa_set;
    }
}

struct instruction_set instruction_set_of(const ZydisDecodedInstruction *decoded,
                                          enum cpu_model model) {
    struct instruction_set set = sets[instruction_set_id(decoded)];
    if (set.extension && !(cpu_model_extensions(model) & set.extension))
        set.membership = SET_ABSENT;
    return set;
}

bool instruction_set_decode(const uint8_t *bytes, size_t size, ZydisDecodedInstruction *decoded,
                            ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_CET, ZYAN_FALSE);
    /* This mode, and those that later releases add, give a meaning to what the model ignores. */
    for (int mode = ZYDIS_DECODER_MODE_CLDEMOTE; mode <= ZYDIS_DECODER_MODE_MAX_VALUE; mode++)
        ZydisDecoderEnableMode(&decoder, mode, ZYAN_FALSE);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, decoded, operands));
}
