#include "engine/soft/decode/flag_effects.h"

#include "base/memory.h"

enum { C = FLAG_CF, P = FLAG_PF, A = FLAG_AF, Z = FLAG_ZF, S = FLAG_SF, O = FLAG_OF };
enum { ALL = FLAGS_STATUS };

#define EFFECTS(name, read, written, undefined)                                                    \
    [ZYDIS_MNEMONIC_##name] = {true, {(read), (written), (undefined)}}
#define WRITES_ALL(name) EFFECTS(name, 0, ALL, 0)
#define UNTOUCHED(name) EFFECTS(name, 0, 0, 0)

static const struct {
    bool listed;
    struct flag_effects effects;
} table[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
    WRITES_ALL(ADD),
    WRITES_ALL(SUB),
    WRITES_ALL(CMP),
    WRITES_ALL(NEG),
    WRITES_ALL(XADD),
    WRITES_ALL(CMPXCHG),
    WRITES_ALL(POPCNT),
    EFFECTS(ADC, C, ALL, 0),
    EFFECTS(SBB, C, ALL, 0),
    EFFECTS(ADCX, C, C, 0),
    EFFECTS(ADOX, O, O, 0),
    EFFECTS(INC, 0, ALL & ~C, 0),
    EFFECTS(DEC, 0, ALL & ~C, 0),

    /* The manuals leave AF undefined here, but every CPU clears it, as the model does. */
    WRITES_ALL(AND),
    WRITES_ALL(OR),
    WRITES_ALL(XOR),
    WRITES_ALL(TEST),

    EFFECTS(MUL, 0, ALL, S | Z | A | P),
    EFFECTS(IMUL, 0, ALL, S | Z | A | P),
    EFFECTS(DIV, 0, ALL, ALL),
    EFFECTS(IDIV, 0, ALL, ALL),

    /* For a count of 1; see flag_effects_shift(). */
    EFFECTS(SHL, 0, ALL, A),
    EFFECTS(SHR, 0, ALL, A),
    EFFECTS(SAR, 0, ALL, A),
    EFFECTS(SHLD, 0, ALL, A),
    EFFECTS(SHRD, 0, ALL, A),
    EFFECTS(ROL, 0, C | O, 0),
    EFFECTS(ROR, 0, C | O, 0),
    EFFECTS(RCL, C, C | O, 0),
    EFFECTS(RCR, C, C | O, 0),

    EFFECTS(BT, 0, ALL & ~Z, O | S | A | P),
    EFFECTS(BTC, 0, ALL & ~Z, O | S | A | P),
    EFFECTS(BTR, 0, ALL & ~Z, O | S | A | P),
    EFFECTS(BTS, 0, ALL & ~Z, O | S | A | P),
    EFFECTS(BSF, 0, ALL, ALL & ~Z),
    EFFECTS(BSR, 0, ALL, ALL & ~Z),
    EFFECTS(LZCNT, 0, ALL, O | S | A | P),
    EFFECTS(TZCNT, 0, ALL, O | S | A | P),
    EFFECTS(ANDN, 0, ALL, A | P),
    EFFECTS(BEXTR, 0, ALL, S | A | P),
    EFFECTS(BLSI, 0, ALL, A | P),
    EFFECTS(BLSMSK, 0, ALL, A | P),
    EFFECTS(BLSR, 0, ALL, A | P),
    EFFECTS(BZHI, 0, ALL, A | P),

    EFFECTS(CLC, 0, C, 0),
    EFFECTS(STC, 0, C, 0),
    EFFECTS(CMC, C, C, 0),
    EFFECTS(LAHF, ALL & ~O, 0, 0),
    EFFECTS(SAHF, 0, ALL & ~O, 0),
    EFFECTS(PUSHF, ALL, 0, 0),
    EFFECTS(PUSHFQ, ALL, 0, 0),
    EFFECTS(CMPXCHG8B, 0, Z, 0),
    EFFECTS(CMPXCHG16B, 0, Z, 0),

    WRITES_ALL(COMISS),
    WRITES_ALL(COMISD),
    WRITES_ALL(UCOMISS),
    WRITES_ALL(UCOMISD),
    WRITES_ALL(VCOMISS),
    WRITES_ALL(VCOMISD),
    WRITES_ALL(VUCOMISS),
    WRITES_ALL(VUCOMISD),
    WRITES_ALL(PTEST),
    WRITES_ALL(VPTEST),
    WRITES_ALL(VTESTPS),
    WRITES_ALL(VTESTPD),
    WRITES_ALL(PCMPESTRI),
    WRITES_ALL(PCMPESTRM),
    WRITES_ALL(PCMPISTRI),
    WRITES_ALL(PCMPISTRM),
    WRITES_ALL(VPCMPESTRI),
    WRITES_ALL(VPCMPESTRM),
    WRITES_ALL(VPCMPISTRI),
    WRITES_ALL(VPCMPISTRM),

    /* An unmasked exception leaves the flags as they were, so these count as reading them. */
    EFFECTS(FCOMI, ALL, ALL, O | S | A),
    EFFECTS(FCOMIP, ALL, ALL, O | S | A),
    EFFECTS(FUCOMI, ALL, ALL, O | S | A),
    EFFECTS(FUCOMIP, ALL, ALL, O | S | A),
    EFFECTS(FCMOVB, C, 0, 0),
    EFFECTS(FCMOVNB, C, 0, 0),
    EFFECTS(FCMOVE, Z, 0, 0),
    EFFECTS(FCMOVNE, Z, 0, 0),
    EFFECTS(FCMOVBE, C | Z, 0, 0),
    EFFECTS(FCMOVNBE, C | Z, 0, 0),
    EFFECTS(FCMOVU, P, 0, 0),
    EFFECTS(FCMOVNU, P, 0, 0),

    UNTOUCHED(MOV),
    UNTOUCHED(MOVZX),
    UNTOUCHED(MOVSX),
    UNTOUCHED(MOVSXD),
    UNTOUCHED(XCHG),
    UNTOUCHED(NOT),
    UNTOUCHED(BSWAP),
    UNTOUCHED(CBW),
    UNTOUCHED(CWDE),
    UNTOUCHED(CDQE),
    UNTOUCHED(CWD),
    UNTOUCHED(CDQ),
    UNTOUCHED(CQO),
};

bool flag_effects_of(ZydisMnemonic mnemonic, struct flag_effects *out) {
    *out = table[mnemonic].effects;
    return table[mnemonic].listed;
}

uint16_t flag_effects_condition(unsigned condition) {
    static const uint16_t tested[] = {O, C, Z, C | Z, S, P, S | O, Z | S | O};
    return condition / 2 < ARRAY_LENGTH(tested) ? tested[condition / 2] : 0;
}

unsigned flag_effects_count_mask(const struct form *form) {
    return form->operand_size == 8 ? 63 : 31;
}

struct flag_effects flag_effects_shift(const struct form *form, unsigned count) {
    count &= flag_effects_count_mask(form);
    if (count == 0)
        return (struct flag_effects){0};
    struct flag_effects effects = form->flags;
    if (count > 1)
        effects.undefined |= O;
    bool logical = form->mnemonic == ZYDIS_MNEMONIC_SHL || form->mnemonic == ZYDIS_MNEMONIC_SHR;
    if (logical && count >= 8U * form->operand_size)
        effects.undefined |= C;
    return effects;
}
