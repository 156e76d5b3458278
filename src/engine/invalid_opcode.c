#include "engine/invalid_opcode.h"

#include "base/memory.h"
#include "engine/instruction_set.h"

#include <Zydis/Zydis.h>
#include <stdio.h>
#include <string.h>

enum { SHOWN_BYTES = 8, PREFIX_EVEX = 0x62 };

/* Where Zydis's name for a set is not the manuals' name for the feature. */
static const char *const features[ZYDIS_ISA_SET_MAX_VALUE + 1] = {
    [ZYDIS_ISA_SET_ADOX_ADCX] = "ADX",     [ZYDIS_ISA_SET_AMD3DNOW] = "3DNow",
    [ZYDIS_ISA_SET_AVXAES] = "AES",        [ZYDIS_ISA_SET_AVX_GFNI] = "GFNI",
    [ZYDIS_ISA_SET_RDWRFSGS] = "FSGSBASE", [ZYDIS_ISA_SET_VTX] = "VMX",
};

/* Zydis splits each part of AVX-512 by the size of its operands. */
static void name_feature(struct invalid_opcode *out, ZydisISASet set) {
    static const char *const sizes[] = {"_128", "_128N", "_256", "_512", "_KOP", "_SCALAR"};
    snprintf(out->feature, sizeof out->feature, "%s", features[set] ?: ZydisISASetGetString(set));
    char *last = strrchr(out->feature, '_');
    for (size_t i = 0; last && i < ARRAY_LENGTH(sizes); i++)
        if (strcmp(last, sizes[i]) == 0)
            *last = 0;
}

static struct invalid_opcode explain_bytes(const uint8_t *bytes, size_t size) {
    struct invalid_opcode out = {.reason = INVALID_UNKNOWN};
    char *at = out.text;
    for (size_t i = 0; i < size && i < SHOWN_BYTES; i++)
        at += sprintf(at, i ? " %02x" : "%02x", bytes[i]);
    /* The rest may be in a page that was never fetched, or be newer than Zydis. */
    if (size > 0 && bytes[0] == PREFIX_EVEX) {
        out.reason = INVALID_FEATURE;
        snprintf(out.feature, sizeof out.feature, "AVX-512 or APX");
    }
    return out;
}

struct invalid_opcode invalid_opcode_explain(enum cpu_model model, const uint8_t *bytes,
                                             size_t size) {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!instruction_set_decode(bytes, size, &decoded, operands))
        return explain_bytes(bytes, size);

    struct invalid_opcode out = {.reason = INVALID_REFUSED};
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterFormatInstruction(&formatter, &decoded, operands, decoded.operand_count_visible,
                                    out.text, sizeof out.text, ZYDIS_RUNTIME_ADDRESS_NONE, NULL);
    if (decoded.mnemonic == ZYDIS_MNEMONIC_UD0 || decoded.mnemonic == ZYDIS_MNEMONIC_UD1 ||
        decoded.mnemonic == ZYDIS_MNEMONIC_UD2) {
        out.reason = INVALID_TRAP;
    } else if (instruction_set_of(&decoded, model).membership == SET_ABSENT) {
        out.reason = INVALID_FEATURE;
        name_feature(&out, instruction_set_id(&decoded));
        out.new_runs_have_it =
            instruction_set_of(&decoded, CPU_MODEL_SOFT).membership != SET_ABSENT;
    }
    return out;
}
