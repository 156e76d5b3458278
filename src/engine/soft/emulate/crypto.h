/* The AES, PCLMULQDQ and SHA instructions in C, for hosts that lack them. These run in the middle
 * of a block, so they use no floating point and touch nothing but the guest's vectors. */
#pragma once

#include "engine/cpu.h"
#include "engine/soft/decode/decode.h"

struct crypto_operation {
    int32_t displacement; /* of the memory operand from the checked pointer */
    uint16_t mnemonic;
    uint8_t result, left, right; /* vector registers */
    uint8_t immediate;
    bool memory; /* in place of `right` */
    bool vex;
};

struct crypto_operation crypto_describe(const struct instruction *insn, int32_t displacement);

/* `memory` is aligned as the guest's address is. Returns false, with nothing done, if the
 * instruction needs it to be aligned better. */
bool crypto_compute(struct cpu *cpu, const struct crypto_operation *operation,
                    const uint8_t *memory);

union xmm {
    uint8_t bytes[16];
    uint32_t words[4];
    uint64_t halves[2];
};

/* Each is the instruction of the same name, with its sources in the manual's order. */

union xmm crypto_aesenc(union xmm state, union xmm key, bool last);
union xmm crypto_aesdec(union xmm state, union xmm key, bool last);
union xmm crypto_aesimc(union xmm key);
union xmm crypto_aeskeygenassist(union xmm key, uint8_t round_constant);

union xmm crypto_sha1rnds4(union xmm state, union xmm message, unsigned stage);
union xmm crypto_sha1nexte(union xmm state, union xmm message);
union xmm crypto_sha1msg1(union xmm earlier, union xmm later);
union xmm crypto_sha1msg2(union xmm partial, union xmm latest);
union xmm crypto_sha256rnds2(union xmm cdgh, union xmm abef, union xmm message);
union xmm crypto_sha256msg1(union xmm earlier, union xmm later);
union xmm crypto_sha256msg2(union xmm partial, union xmm latest);

static inline uint32_t rotate_left(uint32_t word, unsigned count) {
    return word << count | word >> (32 - count);
}

static inline uint32_t rotate_right(uint32_t word, unsigned count) {
    return rotate_left(word, 32 - count);
}
