#include "debug/language/compiled.h"

#include <Zydis/Zydis.h>

enum { MOST_AHEAD = 24 };

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(struct decoded *out, struct process *process, uint64_t rip) {
    uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return process_read(process, rip, code, sizeof code) &&
           ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, sizeof code, &out->instruction,
                                               out->operands));
}

static const ZydisDecodedOperand *find_access(const struct decoded *decoded) {
    for (size_t i = 0; i < decoded->instruction.operand_count; i++)
        if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            decoded->operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
            decoded->instruction.mnemonic != ZYDIS_MNEMONIC_NOP)
            return &decoded->operands[i];
    return NULL;
}

/* Of a jump or a call, or 0 if that is indirect. */
static uint64_t target_of(const struct decoded *decoded, uint64_t rip) {
    return decoded->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE
               ? rip + decoded->instruction.length + (uint64_t)decoded->operands[0].imm.value.s
               : 0;
}

/* Where the function is sure to go on, or 0. */
static uint64_t follow(const struct decoded *decoded, uint64_t rip) {
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    if (instruction->mnemonic == ZYDIS_MNEMONIC_JMP)
        return target_of(decoded, rip);
    for (size_t i = 0;
         instruction->mnemonic != ZYDIS_MNEMONIC_CALL && i < instruction->operand_count; i++)
        if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            decoded->operands[i].reg.value == ZYDIS_REGISTER_RIP)
            return 0;
    return rip + instruction->length;
}

struct compiled_call compiled_next_call(struct process *process, uint64_t rip) {
    struct decoded decoded;
    bool is_read = decode(&decoded, process, rip);
    for (uint8_t ahead = 1; is_read && ahead <= MOST_AHEAD; ahead++) {
        rip = follow(&decoded, rip);
        is_read = rip && decode(&decoded, process, rip);
        if (is_read && decoded.instruction.mnemonic == ZYDIS_MNEMONIC_CALL)
            return (struct compiled_call){rip, target_of(&decoded, rip), ahead};
        is_read = is_read && !find_access(&decoded);
    }
    return (struct compiled_call){0};
}

bool compiled_is_private(struct process *process, uint64_t rip, int also,
                         union compiled_meaning *out) {
    struct decoded decoded;
    const ZydisDecodedOperand *access =
        decode(&decoded, process, rip) ? find_access(&decoded) : NULL;
    if (!access || decoded.instruction.mnemonic == ZYDIS_MNEMONIC_CALL ||
        (access->mem.base != ZYDIS_REGISTER_RSP &&
         (also < 0 || (int)access->mem.base != ZYDIS_REGISTER_RAX + also)))
        return false;
    struct compiled_call call = compiled_next_call(process, rip);
    out->is_place = call.address != 0;
    out->distance = call.address ? (int32_t)(call.address - rip) : 0;
    out->ahead = call.ahead;
    return true;
}
