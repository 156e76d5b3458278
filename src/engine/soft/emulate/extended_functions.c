/* Each result is cut off a few bits past 64, with a note of whether anything was lost. That is all
 * that rounding needs, and it is a fact of mathematics, whatever MPFR's version. */
#include "engine/soft/emulate/extended.h"

#include <mpfr.h>

enum { OPERAND_BITS = 64, RESULT_BITS = 68, FIRST_WORKING_BITS = 120 };

_Static_assert(GMP_NUMB_BITS == 64, "a result is read as two limbs");

static void load(mpfr_t out, struct extended value) {
    if (value.class == EXTENDED_INFINITE)
        mpfr_set_inf(out, 1);
    else
        mpfr_set_ui_2exp(out, value.significand, value.exponent - (OPERAND_BITS - 1), MPFR_RNDZ);
    mpfr_setsign(out, out, value.negative, MPFR_RNDZ);
}

static struct extended result_of(mpfr_t result, bool inexact) {
    struct extended value = {.class = EXTENDED_ZERO, .negative = mpfr_signbit(result)};
    if (mpfr_nan_p(result)) {
        value.class = EXTENDED_NAN;
    } else if (mpfr_inf_p(result)) {
        value.class = EXTENDED_INFINITE;
    } else if (!mpfr_zero_p(result)) {
        const mp_limb_t *limbs = mpfr_custom_get_significand(result);
        value = extended_finite(value.negative, limbs[1], (int32_t)mpfr_get_exp(result) - 1);
        value.rest = limbs[0] | inexact;
    }
    return value;
}

static struct extended apply(int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t),
                             struct extended x) {
    MPFR_DECL_INIT(operand, OPERAND_BITS);
    MPFR_DECL_INIT(result, RESULT_BITS);
    load(operand, x);
    return result_of(result, function(result, operand, MPFR_RNDZ));
}

struct extended extended_sine(struct extended x) {
    return apply(mpfr_sin, x);
}

struct extended extended_cosine(struct extended x) {
    return apply(mpfr_cos, x);
}

struct extended extended_tangent(struct extended x) {
    return apply(mpfr_tan, x);
}

struct extended extended_exp2_minus_1(struct extended x) {
    return apply(mpfr_exp2m1, x);
}

struct extended extended_angle(struct extended y, struct extended x) {
    MPFR_DECL_INIT(rise, OPERAND_BITS);
    MPFR_DECL_INIT(run, OPERAND_BITS);
    MPFR_DECL_INIT(result, RESULT_BITS);
    load(rise, y);
    load(run, x);
    return result_of(result, mpfr_atan2(result, rise, run, MPFR_RNDZ));
}

/* A logarithm that is not exact is irrational, so the products of its bounds agree in the end. */
struct extended extended_scaled_log2(struct extended y, struct extended x, bool plus_1) {
    MPFR_DECL_INIT(factor, OPERAND_BITS);
    MPFR_DECL_INIT(operand, OPERAND_BITS);
    MPFR_DECL_INIT(result, RESULT_BITS);
    MPFR_DECL_INIT(bound, RESULT_BITS);
    load(factor, y);
    load(operand, x);
    for (mpfr_prec_t bits = FIRST_WORKING_BITS;; bits *= 2) {
        mpfr_t logarithm;
        mpfr_init2(logarithm, bits);
        bool irrational = (plus_1 ? mpfr_log2p1 : mpfr_log2)(logarithm, operand, MPFR_RNDZ);
        bool inexact = mpfr_mul(result, factor, logarithm, MPFR_RNDZ);
        (mpfr_signbit(logarithm) ? mpfr_nextbelow : mpfr_nextabove)(logarithm);
        mpfr_mul(bound, factor, logarithm, MPFR_RNDZ);
        mpfr_clear(logarithm);
        if (!irrational || mpfr_equal_p(result, bound))
            return result_of(result, irrational || inexact);
    }
}
