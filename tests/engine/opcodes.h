/* The opcode space, and the part of it that the CPU model has. */
#pragma once

#include "engine/soft/lower/emit.h"
#include "tests/engine/scene.h"

#include <Zydis/Zydis.h>

/* Every opcode of the four maps with every mixture of 66, F2 or F3, W and VEX.L. Returns false for
 * a number that would be a prefix or no encoding at all. */
enum { ENCODINGS = 256 * 4 * 3 * 16 };
bool opcodes_encoding(unsigned number, struct encoding *out);

/* ModRM bytes that between them pick every instruction of an opcode: 8 with memory, then 64. */
enum { MODRMS = 72 };
uint8_t opcodes_modrm(unsigned number);

/* An encoding, with the ModRM bytes that make it one mnemonic with one size of operand. */
struct pattern {
    struct encoding encoding;
    struct form form;
    uint64_t fields; /* bit N: ModRM's low six bits may be N; r/m is 0 if it is memory */
    bool memory;
    bool has_vvvv, lockable;
};

struct patterns {
    struct pattern *list;
    size_t count;
};

const struct patterns *opcodes_patterns(void);

/* The low six bits of one of the pattern's ModRM bytes. */
unsigned opcodes_pick_fields(const struct pattern *pattern, struct random *random);

struct decoded {
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Zydis's own view of 15 bytes, with the hint space read as a Haswell would. */
bool opcodes_decode(const uint8_t *bytes, struct decoded *out);

/* The engine's view. */
struct instruction opcodes_decode_as(enum cpu_model model, const uint8_t *bytes);

static inline struct instruction opcodes_model_decode(const uint8_t *bytes) {
    return opcodes_decode_as(CPU_MODEL_SOFT, bytes);
}

/* The status flags that the manuals leave undefined. `rcx` gives the count of a shift by CL. */
uint16_t opcodes_undefined_flags(const struct decoded *decoded, uint64_t rcx);

/* The number of the general register that `reg` is part of, or NO_REGISTER. */
unsigned opcodes_general(ZydisRegister reg);
