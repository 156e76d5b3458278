/* The x87 instructions whose results differ between hosts: the transcendental ones, which the
 * model rounds correctly, and the remainders, whose partial steps the manuals leave open. */
#include "engine/soft/emulate/emulate.h"
#include "engine/soft/emulate/extended.h"
#include "engine/soft/emulate/x87.h"

enum {
    STACK_DEPTH = 8,
    TRIGONOMETRIC_LIMIT = 63, /* as an exponent */
    PARTIAL_STEP = 32,
    QUOTIENT_BITS = X87_C0 | X87_C3,
    /* Unless masked, these leave the registers as they were. */
    BEFORE_RESULT = X87_INVALID | X87_DENORMAL | X87_ZERO_DIVIDE,
};

enum shape {
    REPLACES, /* ST(0) becomes f(ST(0)) */
    PUSHES,   /* the same, and a second result is pushed */
    POPS,     /* ST(1) becomes f(ST(0), ST(1)), and ST(0) is popped */
    REDUCES,  /* ST(0) becomes f(ST(0), ST(1)) */
};

struct operation {
    ZydisMnemonic mnemonic;
    enum shape shape;
    struct extended x, y; /* ST(0), and ST(1) if that is an operand or else ST(0) again */
    struct extended result, pushed;
    uint16_t cleared, raised; /* bits of the status word */
};

static const struct extended indefinite = {
    .class = EXTENDED_NAN,
    .negative = true,
    .significand = EXTENDED_INTEGER_BIT | EXTENDED_QUIET_BIT,
};

static enum shape shape_of(ZydisMnemonic mnemonic) {
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_FSINCOS:
    case ZYDIS_MNEMONIC_FPTAN:
        return PUSHES;
    case ZYDIS_MNEMONIC_FPATAN:
    case ZYDIS_MNEMONIC_FYL2X:
    case ZYDIS_MNEMONIC_FYL2XP1:
        return POPS;
    case ZYDIS_MNEMONIC_FPREM:
    case ZYDIS_MNEMONIC_FPREM1:
        return REDUCES;
    default:
        return REPLACES;
    }
}

static bool is_trigonometric(const struct operation *op) {
    return op->shape == PUSHES || (op->shape == REPLACES && op->mnemonic != ZYDIS_MNEMONIC_F2XM1);
}

static uint32_t in_use_bit(const struct x87_state *x87, unsigned depth) {
    return 1U << (x87_top(x87) + depth) % STACK_DEPTH;
}

static void refuse(struct operation *op, uint16_t reasons) {
    op->raised = X87_INVALID | reasons;
    op->result = op->pushed = indefinite;
}

static bool is_signalling(struct extended value) {
    return value.class == EXTENDED_NAN && !(value.significand & EXTENDED_QUIET_BIT);
}

/* Of two NaNs, the larger significand wins, and then the positive one. */
static void pass_nan(struct operation *op) {
    struct extended x = op->x, y = op->y;
    bool second = y.significand == x.significand ? x.negative : y.significand > x.significand;
    op->result = x.class != EXTENDED_NAN || (y.class == EXTENDED_NAN && second) ? y : x;
    op->result.significand |= EXTENDED_QUIET_BIT;
    op->pushed = op->result;
    op->raised = is_signalling(x) || is_signalling(y) ? X87_INVALID : 0;
}

/* Exponents that are 64 or more apart are brought closer by 32 to 63, to a multiple of 32. */
static void find_remainder(struct operation *op) {
    struct extended x = op->x, y = op->y;
    if (x.class == EXTENDED_INFINITE || y.class == EXTENDED_ZERO) {
        op->result = indefinite;
        return;
    }
    op->cleared |= QUOTIENT_BITS;
    op->result = x;
    int distance = x.exponent - y.exponent;
    if (x.class == EXTENDED_ZERO || y.class == EXTENDED_INFINITE || distance < -1)
        return;
    bool partial = distance >= 2 * PARTIAL_STEP;
    if (partial)
        distance = PARTIAL_STEP + distance % PARTIAL_STEP;

    unsigned __int128 dividend = (unsigned __int128)x.significand << (distance > 0 ? distance : 0);
    unsigned __int128 divisor = (unsigned __int128)y.significand << (distance < 0);
    uint64_t quotient = (uint64_t)(dividend / divisor);
    unsigned __int128 rest = dividend % divisor;
    if (!partial && op->mnemonic == ZYDIS_MNEMONIC_FPREM1 && 2 * rest + (quotient & 1) > divisor) {
        rest = divisor - rest;
        x.negative = !x.negative;
        quotient++;
    }
    op->result = (struct extended){.class = EXTENDED_ZERO, .negative = x.negative};
    if (rest)
        op->result =
            extended_finite(x.negative, (uint64_t)rest, x.exponent - (distance > 0 ? distance : 0));
    if (partial)
        op->raised |= X87_C2;
    else
        op->raised |=
            (quotient & 1 ? X87_C1 : 0) | (quotient & 2 ? X87_C3 : 0) | (quotient & 4 ? X87_C0 : 0);
}

static bool exceeds_one(struct extended x) {
    return x.class == EXTENDED_FINITE &&
           (x.exponent > 0 || (x.exponent == 0 && x.significand > EXTENDED_INTEGER_BIT));
}

static void evaluate(struct operation *op) {
    struct extended x = op->x;
    switch (op->mnemonic) {
    case ZYDIS_MNEMONIC_FSIN:
        op->result = extended_sine(x);
        break;
    case ZYDIS_MNEMONIC_FCOS:
        op->result = extended_cosine(x);
        break;
    case ZYDIS_MNEMONIC_FSINCOS:
        op->result = extended_sine(x);
        op->pushed = extended_cosine(x);
        break;
    case ZYDIS_MNEMONIC_FPTAN:
        op->result = extended_tangent(x);
        op->pushed = extended_finite(false, EXTENDED_INTEGER_BIT, 0);
        break;
    case ZYDIS_MNEMONIC_F2XM1: /* outside its domain, real CPUs too return the operand */
        op->result = exceeds_one(x) ? x : extended_exp2_minus_1(x);
        op->raised |= exceeds_one(x) ? X87_PRECISION : 0;
        break;
    case ZYDIS_MNEMONIC_FPATAN:
        op->result = extended_angle(op->y, x);
        break;
    case ZYDIS_MNEMONIC_FYL2X:
    case ZYDIS_MNEMONIC_FYL2XP1:
        op->result = extended_scaled_log2(op->y, x, op->mnemonic == ZYDIS_MNEMONIC_FYL2XP1);
        if (op->result.class == EXTENDED_INFINITE && x.class != EXTENDED_INFINITE &&
            op->y.class != EXTENDED_INFINITE)
            op->raised = X87_ZERO_DIVIDE;
        break;
    default:
        find_remainder(op);
    }
}

/* Returns false if the operand is too large to reduce, which leaves it in place. */
static bool compute(const struct x87_state *x87, struct operation *op) {
    unsigned second = op->shape == POPS || op->shape == REDUCES;
    op->x = extended_unpack(x87->stack[0]);
    op->y = extended_unpack(x87->stack[second]);
    if (~x87->in_use & (in_use_bit(x87, 0) | in_use_bit(x87, second))) {
        refuse(op, X87_STACK_FAULT);
    } else if (op->shape == PUSHES && (x87->in_use & in_use_bit(x87, STACK_DEPTH - 1))) {
        refuse(op, X87_STACK_FAULT | X87_C1);
    } else if (op->x.class == EXTENDED_UNSUPPORTED || op->y.class == EXTENDED_UNSUPPORTED) {
        refuse(op, 0);
    } else if (op->x.class == EXTENDED_NAN || op->y.class == EXTENDED_NAN) {
        pass_nan(op);
    } else if (is_trigonometric(op) && op->x.exponent >= TRIGONOMETRIC_LIMIT) {
        op->raised = X87_C2;
        return false;
    } else {
        evaluate(op);
        if (op->result.class == EXTENDED_NAN)
            refuse(op, 0);
        else if ((op->x.denormal || op->y.denormal) && !(op->raised & X87_ZERO_DIVIDE))
            op->raised |= X87_DENORMAL;
        if (op->raised & ~x87->control & X87_DENORMAL) {
            op->raised = X87_DENORMAL;
            op->cleared &= ~QUOTIENT_BITS;
        }
    }
    return true;
}

static void move_top(struct x87_state *x87, unsigned distance) {
    unsigned top = (x87_top(x87) + distance) % STACK_DEPTH;
    x87_set_status(x87, (uint16_t)((x87->status & ~X87_TOP) | top << X87_TOP_SHIFT));
}

static uint16_t replace_top(struct x87_state *x87, struct extended value) {
    x87->in_use |= in_use_bit(x87, 0);
    return extended_pack(value, x87->control, x87->stack[0]);
}

static void store_results(struct x87_state *x87, struct operation *op) {
    if (op->shape == POPS) {
        x87->in_use &= ~in_use_bit(x87, 0);
        move_top(x87, 1);
    }
    op->raised |= replace_top(x87, op->result);
    if (op->shape == PUSHES) {
        move_top(x87, STACK_DEPTH - 1);
        op->raised |= replace_top(x87, op->pushed) & ~X87_C1;
    }
}

bool emulate_x87_math(struct soft *engine, const struct instruction *insn) {
    struct x87_state *x87 = &engine->cpu->x87;
    x87_take(engine->cpu);
    if (x87->status & X87_ERROR_SUMMARY)
        return exception_raise(engine, VECTOR_X87, 0);
    struct operation op = {.mnemonic = insn->form.mnemonic, .shape = shape_of(insn->form.mnemonic)};
    op.cleared = X87_C1 | (is_trigonometric(&op) || op.shape == REDUCES ? X87_C2 : 0);

    if (op.shape != REDUCES) /* MPFR estimates with the host's floating point */
        x87_release();
    if (compute(x87, &op) && !(op.raised & ~x87->control & BEFORE_RESULT))
        store_results(x87, &op);
    x87->status = (x87->status & ~op.cleared) | op.raised;
    x87_normalise(x87);
    x87_put(engine->cpu);
    return true;
}
