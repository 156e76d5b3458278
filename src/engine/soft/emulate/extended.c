#include "engine/soft/emulate/extended.h"

#include "engine/soft/emulate/x87.h"

#include <string.h>

enum {
    BIAS = 0x3fff,
    SPECIAL_EXPONENT = 0x7fff,
    SIGN = 0x8000,
    TRAP_BIAS = 0x6000, /* brings a result back into range for a handler */
    ROUNDING_SHIFT = 10,
};
enum rounding { TO_NEAREST, DOWNWARDS, UPWARDS, TOWARDS_ZERO };

struct extended extended_finite(bool negative, uint64_t significand, int32_t exponent) {
    int shift = __builtin_clzll(significand);
    return (struct extended){.class = EXTENDED_FINITE,
                             .negative = negative,
                             .exponent = exponent - shift,
                             .significand = significand << shift};
}

struct extended extended_unpack(const uint8_t bytes[EXTENDED_BYTES]) {
    uint16_t top;
    struct extended value = {0};
    memcpy(&value.significand, bytes, sizeof value.significand);
    memcpy(&top, bytes + sizeof value.significand, sizeof top);
    value.negative = top & SIGN;
    int field = top & SPECIAL_EXPONENT;
    if (field && !(value.significand & EXTENDED_INTEGER_BIT)) {
        value.class = EXTENDED_UNSUPPORTED;
    } else if (field == SPECIAL_EXPONENT) {
        value.class = value.significand == EXTENDED_INTEGER_BIT ? EXTENDED_INFINITE : EXTENDED_NAN;
    } else if (value.significand) {
        value = extended_finite(value.negative, value.significand, (field ? field : 1) - BIAS);
        value.denormal = !field;
    }
    return value;
}

static void store(bool negative, int field, uint64_t significand, uint8_t bytes[EXTENDED_BYTES]) {
    uint16_t top = (uint16_t)(field | (negative ? SIGN : 0));
    memcpy(bytes, &significand, sizeof significand);
    memcpy(bytes + sizeof significand, &top, sizeof top);
}

static bool rounds_outwards(const struct extended *value, enum rounding rounding) {
    if (rounding == TO_NEAREST)
        return (value->rest | (value->significand & 1)) > EXTENDED_INTEGER_BIT;
    return value->rest && rounding == (value->negative ? DOWNWARDS : UPWARDS);
}

static void denormalise(struct extended *value, int shift) {
    unsigned __int128 bits = (unsigned __int128)value->significand << 64 | value->rest;
    unsigned __int128 kept = shift < 128 ? bits >> shift : 0;
    value->significand = (uint64_t)(kept >> 64);
    value->rest = (uint64_t)kept | (!kept || kept << shift != bits);
}

static uint16_t pack_finite(struct extended value, uint16_t control,
                            uint8_t bytes[EXTENDED_BYTES]) {
    enum rounding rounding = control >> ROUNDING_SHIFT & 3;
    int field = value.exponent + BIAS;
    /* The range is judged after rounding as if the exponent had no bounds. */
    int rounded = field + (value.significand == UINT64_MAX && rounds_outwards(&value, rounding));
    uint16_t status = 0;
    if (rounded <= 0 && !(control & X87_UNDERFLOW)) {
        status = X87_UNDERFLOW;
        field += TRAP_BIAS;
    } else if (rounded >= SPECIAL_EXPONENT && !(control & X87_OVERFLOW)) {
        status = X87_OVERFLOW;
        field -= TRAP_BIAS;
    } else if (rounded >= SPECIAL_EXPONENT) {
        status = X87_OVERFLOW;
        field = SPECIAL_EXPONENT - 1;
        value.significand = value.rest = UINT64_MAX;
    }
    if (field <= 0) {
        denormalise(&value, 1 - field);
        field = 0;
        status |= value.rest && rounded <= 0 ? X87_UNDERFLOW : 0;
    }
    status |= value.rest ? X87_PRECISION : 0;
    if (rounds_outwards(&value, rounding)) {
        status |= X87_C1;
        value.significand++;
        if (value.significand == (field ? 0 : EXTENDED_INTEGER_BIT)) {
            value.significand = EXTENDED_INTEGER_BIT;
            field++;
        }
    }
    store(value.negative, field, value.significand, bytes);
    return status;
}

uint16_t extended_pack(struct extended value, uint16_t control, uint8_t bytes[EXTENDED_BYTES]) {
    if (value.class == EXTENDED_FINITE)
        return pack_finite(value, control, bytes);
    if (value.class == EXTENDED_ZERO)
        store(value.negative, 0, 0, bytes);
    else
        store(value.negative, SPECIAL_EXPONENT,
              value.class == EXTENDED_NAN ? value.significand : EXTENDED_INTEGER_BIT, bytes);
    return 0;
}
