/* Rounds and message schedules of SHA-1 and SHA-256, as FIPS 180 names them. A state has its first
 * variable in the highest word. So has a message of SHA-1, while one of SHA-256 starts lowest. */
#include "engine/soft/emulate/crypto.h"

static uint32_t choose(uint32_t x, uint32_t y, uint32_t z) {
    return (x & y) | (~x & z);
}

static uint32_t majority(uint32_t x, uint32_t y, uint32_t z) {
    return (x & y) | (x & z) | (y & z);
}

/* The first word of the message has had E added to it. */
union xmm crypto_sha1rnds4(union xmm state, union xmm message, unsigned stage) {
    static const uint32_t constants[] = {0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6};
    uint32_t a = state.words[3], b = state.words[2], c = state.words[1], d = state.words[0], e = 0;
    for (int i = 3; i >= 0; i--) {
        uint32_t mixed = stage == 0 ? choose(b, c, d) : stage == 2 ? majority(b, c, d) : b ^ c ^ d;
        uint32_t next = rotate_left(a, 5) + mixed + e + message.words[i] + constants[stage];
        e = d;
        d = c;
        c = rotate_left(b, 30);
        b = a;
        a = next;
    }
    return (union xmm){.words = {d, c, b, a}};
}

union xmm crypto_sha1nexte(union xmm state, union xmm message) {
    message.words[3] += rotate_left(state.words[3], 30);
    return message;
}

union xmm crypto_sha1msg1(union xmm earlier, union xmm later) {
    return (union xmm){
        .halves = {earlier.halves[0] ^ later.halves[1], earlier.halves[1] ^ earlier.halves[0]}};
}

union xmm crypto_sha1msg2(union xmm partial, union xmm latest) {
    for (int i = 3; i > 0; i--)
        partial.words[i] = rotate_left(partial.words[i] ^ latest.words[i - 1], 1);
    partial.words[0] = rotate_left(partial.words[0] ^ partial.words[3], 1);
    return partial;
}

static uint32_t big_sigma(uint32_t x, unsigned first, unsigned second, unsigned third) {
    return rotate_right(x, first) ^ rotate_right(x, second) ^ rotate_right(x, third);
}

static uint32_t small_sigma(uint32_t x, unsigned first, unsigned second, unsigned shift) {
    return rotate_right(x, first) ^ rotate_right(x, second) ^ x >> shift;
}

/* The words of the message have had the rounds' constants added to them. */
union xmm crypto_sha256rnds2(union xmm cdgh, union xmm abef, union xmm message) {
    uint32_t a = abef.words[3], b = abef.words[2], e = abef.words[1], f = abef.words[0];
    uint32_t c = cdgh.words[3], d = cdgh.words[2], g = cdgh.words[1], h = cdgh.words[0];
    for (unsigned i = 0; i < 2; i++) {
        uint32_t first = h + big_sigma(e, 6, 11, 25) + choose(e, f, g) + message.words[i];
        uint32_t second = big_sigma(a, 2, 13, 22) + majority(a, b, c);
        h = g;
        g = f;
        f = e;
        e = d + first;
        d = c;
        c = b;
        b = a;
        a = first + second;
    }
    return (union xmm){.words = {f, e, b, a}};
}

union xmm crypto_sha256msg1(union xmm earlier, union xmm later) {
    for (unsigned i = 0; i < 4; i++)
        earlier.words[i] += small_sigma(i < 3 ? earlier.words[i + 1] : later.words[0], 7, 18, 3);
    return earlier;
}

union xmm crypto_sha256msg2(union xmm partial, union xmm latest) {
    for (unsigned i = 0; i < 4; i++)
        partial.words[i] +=
            small_sigma(i < 2 ? latest.words[i + 2] : partial.words[i - 2], 17, 19, 10);
    return partial;
}
