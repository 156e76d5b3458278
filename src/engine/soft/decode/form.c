#include "engine/soft/decode/form.h"

#include "engine/instruction_set.h"
#include "engine/soft/decode/flag_effects.h"
#include "engine/soft/lower/emit.h"

struct treatment {
    bool special;
    uint8_t kind, helper;
};

#define AS(name, kind) [ZYDIS_MNEMONIC_##name] = {true, KIND_##kind, HELPER_invalid}
#define INLINE(name, kind, helper) [ZYDIS_MNEMONIC_##name] = {true, KIND_##kind, HELPER_##helper}
#define EMULATED(name, helper) INLINE(name, EMULATED, helper)
#define SYSTEM(name, helper) INLINE(name, SYSTEM, helper)

/* An INLINE instruction's helper runs the forms of it that are too rare to translate. */
static const struct treatment treatments[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
    AS(LEA, LEA),
    AS(NOP, NOP),
    AS(PAUSE, NOP),
    AS(LFENCE, NOP),
    AS(MFENCE, NOP),
    AS(SFENCE, NOP),
    AS(CLFLUSH, NOP),
    AS(BSF, BIT_SCAN),
    AS(BSR, BIT_SCAN),
    AS(SHL, SHIFT),
    AS(SHR, SHIFT),
    AS(SAR, SHIFT),
    AS(ROL, SHIFT),
    AS(ROR, SHIFT),
    AS(RCL, SHIFT),
    AS(RCR, SHIFT),

    INLINE(SHLD, SHIFT, double_shift),
    INLINE(SHRD, SHIFT, double_shift),
    INLINE(PUSH, PUSH, narrow_stack),
    INLINE(POP, POP, narrow_stack),
    INLINE(LEAVE, LEAVE, narrow_stack),
    INLINE(PUSHF, PUSH_FLAGS, narrow_stack),
    AS(PUSHFQ, PUSH_FLAGS),
    INLINE(CLI, CLI, interrupt_flag),
    INLINE(STI, STI, interrupt_flag),
    INLINE(JMP, JUMP, far_branch),
    INLINE(CALL, CALL, far_branch),
    INLINE(RET, RETURN, far_return),
    INLINE(JRCXZ, BRANCH, loop),
    INLINE(LOOP, BRANCH, loop),

    EMULATED(XLAT, translate_byte),
    EMULATED(ENTER, enter),
    EMULATED(CLD, direction),
    EMULATED(STD, direction),
    INLINE(VMASKMOVPS, MASKED_MOVE, masked_move),
    INLINE(VMASKMOVPD, MASKED_MOVE, masked_move),
    INLINE(VPMASKMOVD, MASKED_MOVE, masked_move),
    INLINE(VPMASKMOVQ, MASKED_MOVE, masked_move),
    EMULATED(MASKMOVQ, masked_bytes),
    EMULATED(MASKMOVDQU, masked_bytes),
    EMULATED(VMASKMOVDQU, masked_bytes),
    EMULATED(RCPPS, reciprocal),
    EMULATED(RCPSS, reciprocal),
    EMULATED(RSQRTPS, reciprocal),
    EMULATED(RSQRTSS, reciprocal),
    EMULATED(VRCPPS, reciprocal),
    EMULATED(VRCPSS, reciprocal),
    EMULATED(VRSQRTPS, reciprocal),
    EMULATED(VRSQRTSS, reciprocal),
    EMULATED(DPPS, dot_product),
    EMULATED(DPPD, dot_product),
    EMULATED(VDPPS, dot_product),
    EMULATED(VDPPD, dot_product),
    EMULATED(LDMXCSR, load_mxcsr),
    EMULATED(VLDMXCSR, load_mxcsr),
    EMULATED(FXSAVE, save_state),
    EMULATED(FXSAVE64, save_state),
    EMULATED(XSAVE, save_state),
    EMULATED(XSAVE64, save_state),
    EMULATED(FXRSTOR, restore_state),
    EMULATED(FXRSTOR64, restore_state),
    EMULATED(XRSTOR, restore_state),
    EMULATED(XRSTOR64, restore_state),
    EMULATED(FNINIT, x87_environment),
    EMULATED(FNSTENV, x87_environment),
    EMULATED(FLDENV, x87_environment),
    EMULATED(FNSAVE, x87_environment),
    EMULATED(FRSTOR, x87_environment),
    EMULATED(FSIN, x87_math),
    EMULATED(FCOS, x87_math),
    EMULATED(FSINCOS, x87_math),
    EMULATED(FPTAN, x87_math),
    EMULATED(FPATAN, x87_math),
    EMULATED(F2XM1, x87_math),
    EMULATED(FYL2X, x87_math),
    EMULATED(FYL2XP1, x87_math),
    EMULATED(FPREM, x87_math),
    EMULATED(FPREM1, x87_math),

    SYSTEM(JECXZ, loop),
    SYSTEM(LOOPE, loop),
    SYSTEM(LOOPNE, loop),
    SYSTEM(POPF, pop_flags),
    SYSTEM(POPFQ, pop_flags),
    SYSTEM(HLT, halt),
    SYSTEM(IN, port),
    SYSTEM(OUT, port),
    SYSTEM(RDTSC, timestamp),
    SYSTEM(RDTSCP, timestamp),
    SYSTEM(RDRAND, random),
    SYSTEM(CPUID, cpuid),
    SYSTEM(CLTS, machine_status),
    SYSTEM(SMSW, machine_status),
    SYSTEM(LMSW, machine_status),
    SYSTEM(RDMSR, msr),
    SYSTEM(WRMSR, msr),
    SYSTEM(XGETBV, xcr),
    SYSTEM(XSETBV, xcr),
    SYSTEM(SWAPGS, swap_gs),
    SYSTEM(RDFSBASE, base_register),
    SYSTEM(RDGSBASE, base_register),
    SYSTEM(WRFSBASE, base_register),
    SYSTEM(WRGSBASE, base_register),
    SYSTEM(INVLPG, cache_control),
    SYSTEM(INVD, cache_control),
    SYSTEM(WBINVD, cache_control),
    SYSTEM(LGDT, table_register),
    SYSTEM(LIDT, table_register),
    SYSTEM(SGDT, table_register),
    SYSTEM(SIDT, table_register),
    SYSTEM(LLDT, system_segment),
    SYSTEM(LTR, system_segment),
    SYSTEM(SLDT, system_segment),
    SYSTEM(STR, system_segment),
    SYSTEM(LSS, far_pointer),
    SYSTEM(LFS, far_pointer),
    SYSTEM(LGS, far_pointer),
    SYSTEM(LAR, inspect_segment),
    SYSTEM(LSL, inspect_segment),
    SYSTEM(VERR, inspect_segment),
    SYSTEM(VERW, inspect_segment),
    SYSTEM(INT, interrupt),
    SYSTEM(INT1, interrupt),
    SYSTEM(INT3, interrupt),
    SYSTEM(IRET, interrupt_return),
    SYSTEM(IRETD, interrupt_return),
    SYSTEM(IRETQ, interrupt_return),
    SYSTEM(SYSCALL, system_call),
    SYSTEM(SYSRET, system_return),
    SYSTEM(RDPMC, forbidden),
};

/* Encodes one instruction of the form, with three different registers where it has a choice. */
static bool decode_example(struct form_key key, ZydisDecodedInstruction *decoded,
                           ZydisDecodedOperand *operands) {
    uint8_t bytes[2 * MAX_INSTRUCTION_BYTES] = {0};
    struct emitter out = {bytes};
    if (key.lock)
        emit_byte(&out, PREFIX_LOCK);
    if (key.address32)
        emit_byte(&out, PREFIX_ADDRESS_SIZE);
    unsigned vvvv = key.has_vvvv ? RCX : RAX;
    struct host_operand rm =
        key.memory ? operand_indexed(RAX, RDX, 0, 0) : operand_register(key.rm);
    if (key.has_modrm)
        emit_instruction(&out, key.encoding, key.reg, vvvv, rm);
    else
        emit_opcode(&out, key.encoding, key.names_r8 ? REX_B : 0, vvvv);
    return instruction_set_decode(bytes, sizeof bytes, decoded, operands);
}

static uint8_t use_of(const ZydisDecodedOperand *operand) {
    uint8_t use = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? USE_WRITE : 0;
    bool replaces_all = operand->actions == ZYDIS_OPERAND_ACTION_WRITE && operand->size >= 32;
    return replaces_all ? use : use | USE_READ;
}

/* Returns whether the host could be left to use this register for the guest. */
static bool describe_general(struct form *form, const ZydisDecodedOperand *operand) {
    bool is_byte = ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_GPR8;
    uint8_t use = use_of(operand) | (is_byte ? USE_BYTE : 0);
    switch (operand->encoding) {
    case ZYDIS_OPERAND_ENCODING_MODRM_REG:
        form->reg_use = use;
        return true;
    case ZYDIS_OPERAND_ENCODING_OPCODE:
        form->register_in_opcode = true;
        form->rm_use = use;
        return true;
    case ZYDIS_OPERAND_ENCODING_MODRM_RM:
        form->rm_use = use;
        return true;
    case ZYDIS_OPERAND_ENCODING_NDSNDD:
        form->vvvv_use = use;
        return true;
    default:
        break;
    }
    unsigned number =
        ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) -
        ZYDIS_REGISTER_RAX;
    if (use & USE_WRITE)
        form->implicit_writes |= 1U << number;
    return number <= RBX;
}

static bool describe_register(struct form *form, const ZydisDecodedOperand *operand) {
    switch (ZydisRegisterGetClass(operand->reg.value)) {
    case ZYDIS_REGCLASS_GPR8:
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64:
        return describe_general(form, operand);
    case ZYDIS_REGCLASS_X87:
    case ZYDIS_REGCLASS_MMX:
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
        form->may_trap = true;
        return true;
    case ZYDIS_REGCLASS_FLAGS:
        return true;
    default:
        return operand->reg.value == ZYDIS_REGISTER_MXCSR ||
               operand->reg.value == ZYDIS_REGISTER_X87CONTROL ||
               operand->reg.value == ZYDIS_REGISTER_X87STATUS ||
               operand->reg.value == ZYDIS_REGISTER_X87TAG;
    }
}

/* Returns whether the instruction touches nothing but what the translator knows how to redirect. */
static bool describe_operands(struct form *form, const ZydisDecodedInstruction *decoded,
                              const ZydisDecodedOperand *operands) {
    bool contained = true;
    for (const ZydisDecodedOperand *operand = operands; operand < operands + decoded->operand_count;
         operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            contained &= describe_register(form, operand);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            bool named = operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT;
            contained &= named && operand->mem.type == ZYDIS_MEMOP_TYPE_MEM && operand->size >= 8;
            if (named) {
                form->memory_size = operand->size / 8;
                form->memory_use = use_of(operand);
                form->absolute_address = !form->has_modrm;
            }
        }
    }
    return contained;
}

static bool names_class(const ZydisDecodedOperand *operands, ZydisRegisterClass class) {
    for (int i = 0; i < 2; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            ZydisRegisterGetClass(operands[i].reg.value) == class)
            return true;
    return false;
}

static struct treatment treat_as(enum kind kind, enum helper helper) {
    return (struct treatment){true, kind, helper};
}

/* Where the mnemonic alone does not say. */
static struct treatment treatment_of(const ZydisDecodedInstruction *decoded,
                                     const ZydisDecodedOperand *operands) {
    ZydisInstructionCategory category = decoded->meta.category;
    bool moves = decoded->mnemonic == ZYDIS_MNEMONIC_MOV;
    if (category == ZYDIS_CATEGORY_STRINGOP)
        return treat_as(KIND_EMULATED, HELPER_string);
    if (category == ZYDIS_CATEGORY_IOSTRINGOP)
        return treat_as(KIND_SYSTEM, HELPER_forbidden);
    if (category == ZYDIS_CATEGORY_PREFETCH)
        return treat_as(KIND_NOP, HELPER_invalid);
    if (decoded->meta.isa_set == ZYDIS_ISA_SET_AVX2GATHER)
        return treat_as(KIND_EMULATED, HELPER_gather);
    if (moves && names_class(operands, ZYDIS_REGCLASS_CONTROL))
        return treat_as(KIND_SYSTEM, HELPER_control_register);
    if (moves && names_class(operands, ZYDIS_REGCLASS_DEBUG))
        return treat_as(KIND_SYSTEM, HELPER_debug_register);
    if (moves && names_class(operands, ZYDIS_REGCLASS_SEGMENT))
        return treat_as(KIND_SYSTEM, HELPER_move_segment);
    if ((category == ZYDIS_CATEGORY_PUSH || category == ZYDIS_CATEGORY_POP) &&
        names_class(operands, ZYDIS_REGCLASS_SEGMENT))
        return treat_as(KIND_SYSTEM, HELPER_stack_segment);
    if (category == ZYDIS_CATEGORY_COND_BR && !treatments[decoded->mnemonic].special)
        return treat_as(KIND_BRANCH, HELPER_invalid);
    return treatments[decoded->mnemonic];
}

/* Tells apart the forms of one mnemonic that need different handling. */
static enum kind refine_kind(const struct form *form, struct form_key key, bool far) {
    switch (form->kind) {
    case KIND_JUMP:
        return far ? KIND_SYSTEM : key.has_modrm ? KIND_JUMP_INDIRECT : KIND_JUMP;
    case KIND_CALL:
        return far ? KIND_SYSTEM : key.has_modrm ? KIND_CALL_INDIRECT : KIND_CALL;
    case KIND_RETURN:
        return far ? KIND_SYSTEM : KIND_RETURN;
    case KIND_BRANCH:
        return form->helper == HELPER_loop && key.address32 ? KIND_SYSTEM : KIND_BRANCH;
    case KIND_PUSH:
    case KIND_PUSH_FLAGS:
    case KIND_POP:
    case KIND_LEAVE:
    case KIND_SHIFT:
        return form->operand_size == 2 && form->helper != HELPER_invalid ? KIND_SYSTEM : form->kind;
    case KIND_COPY:
        break;
    default:
        return form->kind;
    }
    switch (form->mnemonic) {
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTS:
        return key.memory && form->reg_use ? KIND_BIT_STRING : KIND_COPY;
    case ZYDIS_MNEMONIC_XCHG:
        return key.memory ? KIND_EXCHANGE : KIND_COPY;
    case ZYDIS_MNEMONIC_BSWAP: /* the result is undefined for 16 bits */
        return form->operand_size == 2 ? KIND_INVALID : KIND_COPY;
    default:
        return KIND_COPY;
    }
}

/* A later host may give a meaning to a prefix that the model ignores. */
static void drop_ignored_repeat(struct form *form, const ZydisDecodedInstruction *decoded) {
    for (int i = 0; i < decoded->raw.prefix_count; i++)
        if (decoded->raw.prefixes[i].value == form->encoding.repeat &&
            decoded->raw.prefixes[i].type != ZYDIS_PREFIX_TYPE_MANDATORY)
            form->encoding.repeat = 0;
}

/* Returns whether the instruction is one of those that take their condition from the opcode. */
static bool describe_condition(struct form *form, ZydisInstructionCategory category) {
    if (form->helper == HELPER_loop) {
        form->condition = form->mnemonic == ZYDIS_MNEMONIC_LOOP ? IF_LOOP : IF_RCX_ZERO;
        return false;
    }
    if (category != ZYDIS_CATEGORY_COND_BR && category != ZYDIS_CATEGORY_SETCC &&
        category != ZYDIS_CATEGORY_CMOV)
        return false;
    form->condition = form->encoding.opcode % CONDITIONS;
    form->flags.read = flag_effects_condition(form->condition);
    return true;
}

struct form form_describe(struct form_key key, enum cpu_model model) {
    static const struct form invalid = {.kind = KIND_INVALID, .helper = HELPER_invalid};
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!decode_example(key, &decoded, operands))
        return invalid;
    struct instruction_set set = instruction_set_of(&decoded, model);
    bool has_modrm = decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM;
    if (set.membership == SET_ABSENT || has_modrm != key.has_modrm)
        return invalid;

    struct treatment treatment = treatment_of(&decoded, operands);
    struct form form = {
        .encoding = key.encoding,
        .mnemonic = decoded.mnemonic,
        .kind = treatment.special ? treatment.kind : KIND_COPY,
        .helper = treatment.helper,
        .operand_size = decoded.operand_width / 8,
        .immediate_size = (decoded.raw.imm[0].size + decoded.raw.imm[1].size) / 8,
        .extension = set.extension,
        .has_modrm = has_modrm,
        .atomic = key.lock || (key.memory && decoded.mnemonic == ZYDIS_MNEMONIC_XCHG),
        .may_trap = decoded.meta.isa_ext == ZYDIS_ISA_EXT_X87 ||
                    decoded.meta.isa_ext == ZYDIS_ISA_EXT_MMX ||
                    (decoded.meta.category == ZYDIS_CATEGORY_CONVERT && key.memory) ||
                    decoded.mnemonic == ZYDIS_MNEMONIC_DIV ||
                    decoded.mnemonic == ZYDIS_MNEMONIC_IDIV ||
                    decoded.mnemonic == ZYDIS_MNEMONIC_CMPXCHG16B,
    };
    bool contained = describe_operands(&form, &decoded, operands);
    bool listed = flag_effects_of(decoded.mnemonic, &form.flags);
    listed |= describe_condition(&form, decoded.meta.category);
    if (form.kind == KIND_COPY && !(contained && (listed || set.membership == SET_HARMLESS)))
        return invalid;
    form.kind = refine_kind(&form, key, decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR);
    /* Some hosts read four bytes for a 16-bit MOVSXD. */
    if (form.mnemonic == ZYDIS_MNEMONIC_MOVSXD && form.operand_size == 2) {
        form.encoding.opcode = OPCODE_LOAD;
        form.memory_size = key.memory ? form.operand_size : 0;
    }
    if (form.helper == HELPER_string) {
        /* A repeated comparison with a count of 0 leaves the flags alone. */
        bool compares = decoded.attributes & ZYDIS_ATTRIB_ACCEPTS_REPE;
        form.flags.written = compares && !key.encoding.repeat ? FLAGS_STATUS : 0;
        bool stores = operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
                      (operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
        if (stores && key.encoding.repeat == PREFIX_REP && !key.address32)
            form.kind = KIND_FILL_OR_COPY;
    } else {
        drop_ignored_repeat(&form, &decoded);
    }
    return form.kind == KIND_INVALID ? invalid : form;
}
