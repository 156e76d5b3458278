/* The x87's 80-bit numbers, in integer arithmetic so that no host's floating-point unit has a say.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { EXTENDED_BYTES = 10 };

enum extended_class {
    EXTENDED_ZERO,
    EXTENDED_FINITE,
    EXTENDED_INFINITE,
    EXTENDED_NAN,
    EXTENDED_UNSUPPORTED, /* has an exponent but no integer bit */
};

/* A finite one is significand * 2^(exponent - 63), with the significand's top bit set. */
struct extended {
    enum extended_class class;
    bool negative;
    bool denormal; /* as it was stored */
    int32_t exponent;
    uint64_t significand;
    uint64_t rest; /* the bits after those; the lowest is set if any further one is */
};

#define EXTENDED_INTEGER_BIT (1ULL << 63)
#define EXTENDED_QUIET_BIT (1ULL << 62)

struct extended extended_unpack(const uint8_t bytes[EXTENDED_BYTES]);

/* Rounds to 64 bits as the x87 control word says. Returns the bits of the status word that this
 * sets: overflow, underflow, precision, and C1 if the magnitude went up. */
uint16_t extended_pack(struct extended value, uint16_t control, uint8_t bytes[EXTENDED_BYTES]);

/* Moves a significand that is not 0 to the top. */
struct extended extended_finite(bool negative, uint64_t significand, int32_t exponent);

/* Exact results, as far as `rest` goes, by MPFR. No operand is a NaN or unsupported. A result is a
 * NaN where the function is not defined. The host's x87 unit and MXCSR must be as C expects. */
struct extended extended_sine(struct extended x);
struct extended extended_cosine(struct extended x);
struct extended extended_tangent(struct extended x);
struct extended extended_exp2_minus_1(struct extended x);
struct extended extended_angle(struct extended y, struct extended x);
/* y * log2(x), or y * log2(x + 1). */
struct extended extended_scaled_log2(struct extended y, struct extended x, bool plus_1);
