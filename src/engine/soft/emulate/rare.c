/* Unprivileged integer instructions that compilers seldom or never write. */
#include "engine/soft/decode/flag_effects.h"
#include "engine/soft/emulate/emulate.h"
#include "engine/soft/probes/debug_registers.h"

bool emulate_translate_byte(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    struct address address = insn->address;
    address.base = RBX;
    address.displacement = (uint8_t)cpu->general[RAX];
    return mmu_read(engine, emulate_address(cpu, &address), &cpu->general[RAX], 1, AS_CURRENT);
}

bool emulate_enter(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    unsigned size = insn->form.operand_size;
    unsigned depth = (uint64_t)insn->immediate >> 16 & 31;
    uint64_t rsp = cpu->general[RSP];
    if (!emulate_push(engine, &rsp, cpu->general[RBP], size))
        return false;
    uint64_t frame = rsp;
    uint64_t outer = cpu->general[RBP];
    for (unsigned level = 1; level <= depth; level++) {
        uint64_t pointer = frame;
        outer -= size;
        if ((level < depth && !mmu_read(engine, outer, &pointer, size, AS_STACK)) ||
            !emulate_push(engine, &rsp, pointer, size))
            return false;
    }
    cpu_write_register(cpu, RBP, frame, size);
    cpu->general[RSP] = rsp - (uint16_t)insn->immediate;
    return true;
}

static bool pop_narrow(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    bool leaves = insn->form.mnemonic == ZYDIS_MNEMONIC_LEAVE;
    uint64_t before = cpu->general[RSP];
    uint64_t rsp = leaves ? cpu->general[RBP] : before;
    uint64_t value;
    if (!emulate_pop(engine, &rsp, &value, 2))
        return false;
    cpu->general[RSP] = rsp;
    if (leaves) {
        cpu_write_register(cpu, RBP, value, 2);
    } else if (!emulate_write_rm(engine, insn, 2, value)) {
        cpu->general[RSP] = before;
        return false;
    }
    return true;
}

/* PUSH, PUSHF, POP and LEAVE with 16-bit operands. */
bool emulate_narrow_stack(struct soft *engine, const struct instruction *insn) {
    ZydisMnemonic mnemonic = insn->form.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_POP || mnemonic == ZYDIS_MNEMONIC_LEAVE)
        return pop_narrow(engine, insn);
    uint64_t value = (uint64_t)insn->immediate;
    if (mnemonic == ZYDIS_MNEMONIC_PUSHF)
        value = cpu_flags(engine->cpu);
    else if (!insn->form.immediate_size && !emulate_read_rm(engine, insn, 2, &value))
        return false;
    return emulate_push(engine, &engine->cpu->general[RSP], value, 2);
}

bool emulate_loop(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    ZydisMnemonic mnemonic = insn->form.mnemonic;
    unsigned width = insn->address.narrow ? 4 : 8;
    bool zero = cpu_flags(cpu) & FLAG_ZF;
    bool taken = zero_extend(cpu->general[RCX], width) == 0;
    if (mnemonic != ZYDIS_MNEMONIC_JECXZ) {
        cpu_write_register(cpu, RCX, cpu->general[RCX] - 1, width);
        taken = cpu->general[RCX] != 0 &&
                (mnemonic == ZYDIS_MNEMONIC_LOOP || zero == (mnemonic == ZYDIS_MNEMONIC_LOOPE));
    }
    if (taken)
        engine->next_rip = instruction_target(insn);
    return true;
}

/* SHLD and SHRD of 16 bits. Past a count of 16, where hosts differ, the destination comes round
 * again. */
bool emulate_double_shift(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    uint64_t raw_count = insn->form.immediate_size ? (uint64_t)insn->immediate : cpu->general[RCX];
    unsigned count = raw_count & flag_effects_count_mask(&insn->form);
    uint64_t old;
    if ((insn->memory && !emulate_check_store(engine, insn, 2)) ||
        !emulate_read_rm(engine, insn, 2, &old))
        return false;
    uint64_t bits = old << 32 | (cpu->general[insn->reg] & UINT16_MAX) << 16 | old;
    bool left = insn->form.mnemonic == ZYDIS_MNEMONIC_SHLD;
    uint64_t result = left ? bits << count >> 32 : bits >> count;
    if (!emulate_write_rm(engine, insn, 2, result))
        return false;
    bool carry = (left ? bits >> (48 - count) : bits << 1 >> count) & 1;
    bool overflow = sign_extend(old ^ result, 2) < 0;
    uint32_t flags = emulate_result_flags(result, 2) | carry | (overflow ? FLAG_OF : 0);
    struct flag_effects effects = flag_effects_shift(&insn->form, count);
    cpu_set_flags(cpu, flags & ~effects.undefined, effects.written);
    return true;
}

bool emulate_direction(struct soft *engine, const struct instruction *insn) {
    cpu_set_flags(engine->cpu, insn->form.mnemonic == ZYDIS_MNEMONIC_STD ? FLAG_DF : 0, FLAG_DF);
    return true;
}

bool emulate_pop_flags(struct soft *engine, const struct instruction *insn) {
    struct cpu *cpu = engine->cpu;
    unsigned size = insn->form.operand_size;
    uint64_t flags;
    if (!emulate_pop(engine, &cpu->general[RSP], &flags, size))
        return false;
    uint32_t allowed = cpu_in_user(cpu) ? FLAGS_USER : FLAGS_ALL & ~FLAG_RF;
    cpu_set_flags(cpu, flags, (uint32_t)zero_extend(allowed, size));
    return true;
}
