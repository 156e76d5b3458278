/* The x87's transcendental functions against the C library's in 113 bits, and their special
 * operands, stack faults and status bits against the real CPU. */
#include "engine/soft/emulate/extended.h"
#include "tests/engine/rig.h"
#include "tests/support/support.h"

#include <fenv.h>
#include <float.h>
#include <math.h>

/* <math.h> declares these only for GCC. */
#ifdef __clang__
__float128 sinf128(__float128 x), cosf128(__float128 x), tanf128(__float128 x),
    expm1f128(__float128 x), log2f128(__float128 x), log1pf128(__float128 x), logf128(__float128 x),
    atan2f128(__float128 y, __float128 x);
#endif

enum { ESCAPE = 0xd9, ROUNDING_SHIFT = 10 };
enum x87_opcode {
    F2XM1 = 0xf0,
    FYL2X = 0xf1,
    FPTAN = 0xf2,
    FPATAN = 0xf3,
    FPREM1 = 0xf5,
    FPREM = 0xf8,
    FYL2XP1 = 0xf9,
    FSINCOS = 0xfb,
    FSIN = 0xfe,
    FCOS = 0xff,
};

static const uint8_t functions[] = {F2XM1, FYL2X, FPTAN, FPATAN, FYL2XP1, FSINCOS, FSIN, FCOS};

static struct x87_state *stage(struct rig *rig, uint8_t opcode) {
    const uint8_t code[] = {ESCAPE, opcode};
    memcpy(rig->scene.code, code, sizeof code);
    return &rig->scene.cpu.x87;
}

static struct rig *clear_stage(void **state) {
    static const uint8_t nothing[1];
    rig_stage(*state, nothing, nothing, true);
    return *state;
}

static long double value_of(const uint8_t bytes[EXTENDED_BYTES]) {
    long double value = 0;
    memcpy(&value, bytes, EXTENDED_BYTES);
    return value;
}

static __float128 reference(uint8_t opcode, __float128 x, __float128 y) {
    switch (opcode) {
    case F2XM1:
        return expm1f128(x * logf128(2));
    case FYL2X:
        return y * log2f128(x);
    case FYL2XP1:
        return y * log1pf128(x) / logf128(2);
    case FPATAN:
        return atan2f128(y, x);
    case FPTAN:
        return tanf128(x);
    case FSIN:
        return sinf128(x);
    default:
        return cosf128(x);
    }
}

static void put_random(struct random *random, uint8_t *bytes, int lowest, int highest, bool sign) {
    int exponent = lowest + (int)random_below(random, (uint64_t)(highest - lowest) + 1);
    extended_pack(extended_finite(sign && one_in(random, 2),
                                  random_next(random) | EXTENDED_INTEGER_BIT, exponent),
                  X87_DEFAULT_CONTROL, bytes);
}

static void results_are_correctly_rounded(void **state) {
    static const int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
    struct rig *rig = clear_stage(state);
    struct random random = random_seeded(0, 0);
    for (uint64_t cases = property_cases(8000); cases; cases--) {
        uint8_t opcode = functions[cases % sizeof functions];
        struct x87_state *x87 = stage(rig, opcode);
        unsigned mode = random_below(&random, ARRAY_LENGTH(modes));
        x87->control = X87_DEFAULT_CONTROL | mode << ROUNDING_SHIFT;
        x87->in_use = 3;
        bool small = opcode == F2XM1 || opcode == FYL2XP1;
        put_random(&random, x87->stack[0], -12, small ? -1 : 62, opcode != FYL2X);
        /* A product may also be near the largest number, or denormal. */
        int scale = opcode == FYL2X && one_in(&random, 2) ? 16383 : 8;
        if (scale > 8 && one_in(&random, 2))
            put_random(&random, x87->stack[1], -scale - 60, -scale + 4, true);
        else
            put_random(&random, x87->stack[1], scale - 8, scale, true);
        board_load(rig->plain, &rig->scene);
        board_finish(rig->plain, WHOLE_RUN, &rig->model);

        volatile __float128 exact =
            reference(opcode, value_of(x87->stack[0]), value_of(x87->stack[1]));
        if (exact > LDBL_MAX || exact < -LDBL_MAX) /* too large for the reference as well */
            continue;
        fesetround(modes[mode]);
        volatile long double rounded = (long double)exact;
        fesetround(FE_TONEAREST);
        const struct x87_state *after = &rig->model.cpu.x87;
        if (value_of(after->stack[opcode == FPTAN]) != rounded)
            fail_msg("%#x of %La and %La gave %La, not %La", opcode, value_of(x87->stack[0]),
                     value_of(x87->stack[1]), value_of(after->stack[opcode == FPTAN]), rounded);
        if (opcode != FSINCOS)
            assert_int_equal((after->status & X87_C1) != 0,
                             exact < 0 ? rounded < exact : rounded > exact);
    }
}

/* Outside these, a real CPU's result is undefined, or spoilt by its 66-bit value of pi. */
static bool is_comparable(uint8_t opcode, struct extended x) {
    if (opcode == FYL2XP1)
        return x.class == EXTENDED_FINITE ? x.exponent < -2 : x.class != EXTENDED_INFINITE;
    if (x.class != EXTENDED_FINITE || opcode == FYL2X || opcode == FPATAN)
        return true;
    return x.exponent < 0 || (opcode != F2XM1 && x.exponent >= 63);
}

static bool is_close(const uint8_t *native, const uint8_t *model) {
    struct extended left = extended_unpack(native), right = extended_unpack(model);
    if (left.class > EXTENDED_FINITE || right.class > EXTENDED_FINITE ||
        left.negative != right.negative)
        return false;
    __float128 difference = (__float128)value_of(native) - value_of(model);
    __float128 size = right.negative ? -value_of(model) : value_of(model);
    return (difference < 0 ? -difference : difference) <= size * 0x1p-61 + LDBL_TRUE_MIN;
}

/* A real CPU may be a unit or two off, and may call an exact result inexact. */
static void forgive_rounding(struct rig *rig) {
    struct x87_state *native = &rig->native.cpu.x87;
    const struct x87_state *model = &rig->model.cpu.x87;
    if (!(native->status & X87_PRECISION))
        return;
    for (size_t i = 0; i < 2; i++)
        if (is_close(native->stack[i], model->stack[i]))
            memcpy(native->stack[i], model->stack[i], EXTENDED_BYTES);
    /* It may also be on the other side of the smallest normal number. */
    long double size = fabsl(value_of(model->stack[0]));
    long double other = fabsl(value_of(model->stack[1]));
    unsigned open = X87_C1;
    if (fabsl(size - LDBL_MIN) <= 4 * LDBL_TRUE_MIN || fabsl(other - LDBL_MIN) <= 4 * LDBL_TRUE_MIN)
        open |= X87_UNDERFLOW;
    if (!(model->status & X87_PRECISION) &&
        extended_unpack(model->stack[0]).class == EXTENDED_FINITE)
        open |= X87_PRECISION | X87_UNDERFLOW;
    native->status = (native->status & ~open) | (model->status & open);
    x87_normalise(native);
}

/* Intel's CPUs return some operands as they are, where AMD's and the model signal underflow: the
 * smallest normal number if the result is just below it, and a denormal modulo infinity. */
static bool underflow_is_open(const struct rig *rig, bool is_remainder) {
    const struct x87_state *before = &rig->scene.cpu.x87;
    long double x = fabsl(value_of(before->stack[0])), y = fabsl(value_of(before->stack[1]));
    if ((before->control & X87_UNDERFLOW) || (rig->native.cpu.x87.status & X87_UNDERFLOW) ||
        !(rig->model.cpu.x87.status & X87_UNDERFLOW))
        return false;
    return is_remainder ? isinf(y) : x == LDBL_MIN || y == LDBL_MIN;
}

/* A result that is a unit off may stay just short of an unmasked overflow. */
static bool overflow_is_open(const struct rig *rig) {
    const struct x87_state *native = &rig->native.cpu.x87;
    return (rig->model.cpu.x87.status & ~native->status & ~native->control & X87_OVERFLOW) &&
           fabsl(value_of(native->stack[0])) == LDBL_MAX;
}

static void compare_natively(struct rig *rig, const uint8_t *opcodes, size_t count, bool exact) {
    for (uint64_t number = 0; number < property_cases(20000); number++) {
        struct random random = random_seeded(number, 1);
        uint8_t opcode = opcodes[number % count];
        struct x87_state *x87 = stage(rig, opcode);
        scene_shuffle(&random, &rig->scene.cpu);
        x87->status &= exact || (x87->status & X87_ERROR_SUMMARY) ? UINT16_MAX : ~X87_EXCEPTIONS;
        if (!exact && !is_comparable(opcode, extended_unpack(x87->stack[0])))
            continue;
        board_load(rig->plain, &rig->scene);
        board_finish(rig->plain, WHOLE_RUN, &rig->model);
        native_run(&rig->scene, &rig->native);
        if (underflow_is_open(rig, exact) || (!exact && overflow_is_open(rig)))
            continue;
        if (!exact && rig->native.vector != VECTOR_X87)
            forgive_rounding(rig);
        if (!rig_agrees_with_native(rig, 0, 0)) {
            buffer_format(&rig->report, "of %La and %La, control %#x, status %#x, in use %#x\n",
                          value_of(x87->stack[0]), value_of(x87->stack[1]), x87->control,
                          x87->status, x87->in_use);
            rig_fail(rig, number);
        }
    }
}

static void special_operands_are_as_on_the_real_cpu(void **state) {
    compare_natively(clear_stage(state), functions, sizeof functions, false);
}

static void remainders_are_as_on_the_real_cpu(void **state) {
    static const uint8_t remainders[] = {FPREM, FPREM1};
    compare_natively(clear_stage(state), remainders, sizeof remainders, true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(results_are_correctly_rounded),
        RIG_TEST(special_operands_are_as_on_the_real_cpu),
        RIG_TEST(remainders_are_as_on_the_real_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
