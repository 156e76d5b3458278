#include "engine/soft/emulate/crypto.h"

#include <string.h>

struct crypto_operation crypto_describe(const struct instruction *insn, int32_t displacement) {
    bool vex = insn->form.encoding.vex;
    return (struct crypto_operation){
        .displacement = displacement,
        .mnemonic = insn->form.mnemonic,
        .result = insn->reg,
        .left = vex ? insn->vvvv : insn->reg,
        .right = insn->rm,
        .immediate = (uint8_t)insn->immediate,
        .memory = insn->memory,
        .vex = vex,
    };
}

static union xmm load(const uint8_t *bytes) {
    union xmm value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static union xmm multiply_without_carries(uint64_t left, uint64_t right) {
    enum { DIGIT_BITS = 4, DIGITS = 1 << DIGIT_BITS };
    unsigned __int128 multiples[DIGITS] = {0}, product = 0;
    for (unsigned digit = 1; digit < DIGITS; digit++)
        multiples[digit] = multiples[digit / 2] << 1 ^ (digit % 2 ? left : 0);
    for (int shift = 64 - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS)
        product = product << DIGIT_BITS ^ multiples[(right >> shift) % DIGITS];
    return (union xmm){.halves = {(uint64_t)product, (uint64_t)(product >> 64)}};
}

static union xmm compute(const struct cpu *cpu, const struct crypto_operation *operation,
                         union xmm left, union xmm right) {
    uint8_t immediate = operation->immediate;
    switch (operation->mnemonic) {
    case ZYDIS_MNEMONIC_AESENC:
    case ZYDIS_MNEMONIC_VAESENC:
        return crypto_aesenc(left, right, false);
    case ZYDIS_MNEMONIC_AESENCLAST:
    case ZYDIS_MNEMONIC_VAESENCLAST:
        return crypto_aesenc(left, right, true);
    case ZYDIS_MNEMONIC_AESDEC:
    case ZYDIS_MNEMONIC_VAESDEC:
        return crypto_aesdec(left, right, false);
    case ZYDIS_MNEMONIC_AESDECLAST:
    case ZYDIS_MNEMONIC_VAESDECLAST:
        return crypto_aesdec(left, right, true);
    case ZYDIS_MNEMONIC_AESIMC:
    case ZYDIS_MNEMONIC_VAESIMC:
        return crypto_aesimc(right);
    case ZYDIS_MNEMONIC_AESKEYGENASSIST:
    case ZYDIS_MNEMONIC_VAESKEYGENASSIST:
        return crypto_aeskeygenassist(right, immediate);
    case ZYDIS_MNEMONIC_SHA1RNDS4:
        return crypto_sha1rnds4(left, right, immediate & 3);
    case ZYDIS_MNEMONIC_SHA1NEXTE:
        return crypto_sha1nexte(left, right);
    case ZYDIS_MNEMONIC_SHA1MSG1:
        return crypto_sha1msg1(left, right);
    case ZYDIS_MNEMONIC_SHA1MSG2:
        return crypto_sha1msg2(left, right);
    case ZYDIS_MNEMONIC_SHA256RNDS2:
        return crypto_sha256rnds2(left, right, load(cpu->vector[0]));
    case ZYDIS_MNEMONIC_SHA256MSG1:
        return crypto_sha256msg1(left, right);
    case ZYDIS_MNEMONIC_SHA256MSG2:
        return crypto_sha256msg2(left, right);
    default: /* PCLMULQDQ and VPCLMULQDQ */
        return multiply_without_carries(left.halves[immediate & 1],
                                        right.halves[immediate >> 4 & 1]);
    }
}

bool crypto_compute(struct cpu *cpu, const struct crypto_operation *operation,
                    const uint8_t *memory) {
    if (operation->memory && !operation->vex && (uintptr_t)memory % sizeof(union xmm))
        return false;
    union xmm value = compute(cpu, operation, load(cpu->vector[operation->left]),
                              load(operation->memory ? memory : cpu->vector[operation->right]));
    uint8_t *result = cpu->vector[operation->result];
    memcpy(result, &value, sizeof value);
    if (operation->vex)
        memset(result + sizeof value, 0, sizeof *cpu->vector - sizeof value);
    return true;
}
