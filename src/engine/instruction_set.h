/* Which of Zydis's sets of instructions a CPU model has. */
#pragma once

#include "engine/cpu_model.h"

#include <Zydis/Decoder.h>

enum set_membership {
    SET_ABSENT,
    SET_LISTED_ONLY, /* has instructions that the host must never run for the guest */
    SET_HARMLESS,
};

struct instruction_set {
    uint8_t membership;
    uint8_t extension; /* an enum cpu_extension, or 0 */
};

/* Takes the hints that later CPUs have given a meaning for NOPs, as every model does. */
bool instruction_set_decode(const uint8_t *bytes, size_t size, ZydisDecodedInstruction *decoded,
                            ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]);

ZydisISASet instruction_set_id(const ZydisDecodedInstruction *decoded);
struct instruction_set instruction_set_of(const ZydisDecodedInstruction *decoded,
                                          enum cpu_model model);
