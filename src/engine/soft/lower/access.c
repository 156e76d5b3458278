/* Memory operands. The check for an access of N bytes is
 *
 *     lea   ADDRESS, %r11
 *     shrx  %r9d, %r11d, %r10d      the slot: r9's low bits are always 12
 *     sub   TAGS(,%r10,8), %r11     the offset in the page, if the tag is this page
 *     cmp   $4096-N, %r11           fails for another page and for crossing the end alike
 *     ja    miss
 *     add   HOST(,%r10,8), %r11
 */
#include "engine/soft/lower/lower.h"

static unsigned register_for(struct lowering *lowering, unsigned number, unsigned spare) {
    if (number == NO_REGISTER)
        return NO_REGISTER;
    struct host_operand place = guest_register(number);
    if (!place.memory)
        return place.base;
    emit_load(lowering->hot, spare, place);
    return spare;
}

struct host_operand lower_address(struct lowering *lowering, const struct address *address) {
    int64_t displacement = address->displacement + (address->base == RSP ? lowering->stack_lag : 0);
    unsigned base = register_for(lowering, address->base, SCRATCH);
    unsigned index = register_for(lowering, address->index, base == SCRATCH ? POINTER : SCRATCH);
    if (fits_int32(displacement))
        return operand_indexed(base, index, address->scale, (int32_t)displacement);
    if (base == NO_REGISTER) {
        emit_constant(lowering->hot, SCRATCH, (uint64_t)displacement);
        return operand_at(SCRATCH, 0);
    }
    /* What was added to a displacement has only just pushed it out of range. */
    int32_t half = (int32_t)(displacement / 2);
    emit_op(lowering->hot, OPCODE_LEA, 8, SCRATCH,
            operand_indexed(base, index, address->scale, half));
    return operand_at(SCRATCH, (int32_t)(displacement - half));
}

static void emit_offset(struct lowering *lowering, const struct address *address) {
    struct host_operand operand = lower_address(lowering, address);
    if (operand.base != NO_REGISTER && operand.index == NO_REGISTER && !operand.displacement)
        emit_op(lowering->hot, OPCODE_LOAD, address->narrow ? 4 : 8, POINTER,
                operand_register(operand.base));
    else
        emit_op(lowering->hot, OPCODE_LEA, address->narrow ? 4 : 8, POINTER, operand);
}

static void emit_segment(struct lowering *lowering, const struct address *address) {
    if (address->segment == SEGMENT_DS)
        return;
    const struct cpu *cpu = lowering->engine->cpu;
    const uint64_t *base = &cpu->msr[address->segment == SEGMENT_FS ? MSR_FS_BASE : MSR_GS_BASE];
    emit_arithmetic(lowering->hot, OP_ADD, 8, POINTER, operand_variable(base));
}

void lower_linear_address(struct lowering *lowering, const struct address *address) {
    emit_offset(lowering, address);
    emit_segment(lowering, address);
}

/* Writes the way out for a check that has just been written, with the address in the pointer. */
static void emit_miss(struct lowering *lowering, const struct planned_access *access,
                      enum site_kind kind) {
    if (lowering->item->insn.form.kind == KIND_MASKED_MOVE) {
        lower_helper(lowering);
        return;
    }
    const struct group *group = &lowering->plan->groups[access->group];
    struct exit_site site = lower_site(lowering, kind, lowering->item->insn.rip);
    site.size = (uint16_t)(group->high - group->low);
    site.write = group->write;
    site.stack = access->stack;
    site.group = group->members > 1;
    site.constant = group->constant;
    site.pointers_held = plan_holds_pointers(lowering->plan, access);
    code_cache_emit_site(&lowering->engine->code, lowering->cold, &site);
}

/* Turns the address in the pointer register into the host's. */
static void emit_check(struct lowering *lowering, const struct planned_access *access) {
    struct emitter *out = lowering->hot;
    if (lowering->plan->mode == MODE_STEP) {
        emit_jump(out, lowering->cold->at);
        emit_miss(lowering, access, SITE_ACCESS);
        return;
    }
    const struct arena *arena = lowering->engine->arena;
    const struct group *group = &lowering->plan->groups[access->group];
    struct host_operand tag = operand_table(arena->tags[lowering->user][group->write], SCRATCH);
    emit_shrx(out, SCRATCH, POINTER, COUNTER);
    emit_arithmetic(out, OP_SUB, 8, POINTER, tag);
    emit_arithmetic_immediate(out, OP_CMP, 8, operand_register(POINTER),
                              PAGE_BYTES - (int32_t)(group->high - group->low));
    emit_branch(out, IF_ABOVE, lowering->cold->at);
    emit_arithmetic(out, OP_ADD, 8, POINTER, operand_table(arena->host, SCRATCH));

    emit_arithmetic(lowering->cold, OP_ADD, 8, POINTER, tag);
    emit_miss(lowering, access, SITE_MISS);
}

/* The slot of a known address is known too. Leaves a pointer to the start of the page. */
static void emit_constant_check(struct lowering *lowering, const struct planned_access *access) {
    struct emitter *out = lowering->hot;
    const struct arena *arena = lowering->engine->arena;
    const struct group *group = &lowering->plan->groups[access->group];
    uint64_t page = page_of(group->low);
    uint32_t slot = tlb_slot_of(page);
    struct host_operand tag = operand_variable(&arena->tags[lowering->user][group->write][slot]);
    if (fits_int32((int64_t)page)) {
        emit_arithmetic_immediate(out, OP_CMP, 8, tag, (int32_t)page);
    } else {
        emit_constant(out, POINTER, page);
        emit_arithmetic(out, OP_CMP, 8, POINTER, tag);
    }
    emit_branch(out, IF_NOT_EQUAL, lowering->cold->at);
    emit_load(out, POINTER, operand_variable(&arena->host[slot]));

    emit_constant(lowering->cold, POINTER, group->low);
    emit_miss(lowering, access, SITE_MISS);
}

struct host_operand lower_access(struct lowering *lowering, unsigned which) {
    const struct planned_access *access = &lowering->item->accesses[which];
    const struct group *group = &lowering->plan->groups[access->group];
    struct host_operand slot = frame_slot(FRAME_POINTERS + 8 * group->slot);
    if (group->first == access->number) {
        lower_flags_release(lowering, lowering->item->live_before);
        if (group->constant) {
            emit_constant_check(lowering, access);
        } else {
            struct address lowest = access->address;
            lowest.displacement += group->low - access->position;
            lower_linear_address(lowering, &lowest);
            emit_check(lowering, access);
        }
        if (group->slot >= 0)
            emit_store(lowering->hot, slot, POINTER);
    } else if (access->reloads) {
        emit_load(lowering->hot, POINTER, slot);
    }
    int64_t origin = group->constant ? (int64_t)page_of(group->low) : group->low;
    return operand_at(POINTER, (int32_t)(access->position - origin));
}

struct host_operand lower_bit_string_access(struct lowering *lowering) {
    const struct instruction *insn = &lowering->item->insn;
    struct emitter *out = lowering->hot;
    unsigned size = insn->form.operand_size;
    unsigned scale = (unsigned)__builtin_ctz(size);
    lower_flags_release(lowering, lowering->item->live_before);
    emit_offset(lowering, &insn->address);
    unsigned extend = size == 8 ? OPCODE_LOAD : size == 4 ? OPCODE_MOVSXD : OPCODE_MOVSX_WORD;
    emit_op(out, extend, 8, SCRATCH, guest_register(insn->reg));
    emit_shift(out, OP_SAR, 8, SCRATCH, 3 + scale);
    emit_op(out, OPCODE_LEA, insn->address.narrow ? 4 : 8, POINTER,
            operand_indexed(POINTER, SCRATCH, scale, 0));
    emit_segment(lowering, &insn->address);
    emit_check(lowering, &lowering->item->accesses[0]);
    return operand_at(POINTER, 0);
}

/* Leaves the host's address for the end of a string of rcx elements, if one page holds it. */
static void emit_string_check(struct lowering *lowering, unsigned start, bool write,
                              const uint8_t *otherwise) {
    const struct arena *arena = lowering->engine->arena;
    struct emitter *out = lowering->hot;
    unsigned scale = (unsigned)__builtin_ctz(lowering->item->insn.form.operand_size);
    emit_load(out, POINTER, operand_register(start));
    emit_shrx(out, SCRATCH, POINTER, COUNTER);
    emit_arithmetic(out, OP_SUB, 8, POINTER,
                    operand_table(arena->tags[lowering->user][write], SCRATCH));
    emit_arithmetic_immediate(out, OP_CMP, 8, operand_register(POINTER), PAGE_BYTES - 1);
    emit_branch(out, IF_ABOVE, otherwise);
    emit_op(out, OPCODE_LEA, 8, POINTER, operand_indexed(POINTER, RCX, scale, 0));
    emit_arithmetic_immediate(out, OP_CMP, 8, operand_register(POINTER), PAGE_BYTES);
    emit_branch(out, IF_ABOVE, otherwise);
    emit_arithmetic(out, OP_ADD, 8, POINTER, operand_table(arena->host, SCRATCH));
}

/* The host runs a string instruction that is a single forward burst. */
void lower_fill_or_copy(struct lowering *lowering) {
    enum { OPCODE_MOVS = 0xa4 };
    const struct instruction *insn = &lowering->item->insn;
    struct emitter *out = lowering->hot;
    bool copies = (insn->form.encoding.opcode & ~1U) == OPCODE_MOVS;
    lower_flags_release(lowering, lowering->item->live_before);
    const uint8_t *helper = lower_helper(lowering);
    if (lowering->plan->mode == MODE_STEP || insn->address.segment != SEGMENT_DS) {
        emit_jump(out, helper);
        return;
    }
    emit_op(out, OPCODE_TEST_IMMEDIATE, 4, 0,
            operand_variable(&lowering->engine->cpu->control_flags));
    emit_immediate(out, FLAG_DF, 4);
    emit_branch(out, IF_NOT_EQUAL, helper);
    emit_arithmetic_immediate(out, OP_CMP, 8, operand_register(RCX), PAGE_BYTES);
    emit_branch(out, IF_ABOVE, helper);
    emit_string_check(lowering, RDI, true, helper);
    emit_store(out, frame_slot(FRAME_VALUE), POINTER);
    if (copies)
        emit_string_check(lowering, RSI, false, helper);

    /* The guest's final rsi and rdi wait in the pointer and scratch registers. */
    emit_op(out, OPCODE_IMUL_IMMEDIATE, 8, SCRATCH, operand_register(RCX));
    emit_immediate(out, insn->form.operand_size, 4);
    if (copies) {
        emit_op(out, OPCODE_EXCHANGE, 8, RSI, operand_register(POINTER));
        emit_arithmetic(out, OP_SUB, 8, RSI, operand_register(SCRATCH));
        emit_arithmetic(out, OP_ADD, 8, POINTER, operand_register(SCRATCH));
    }
    emit_op(out, OPCODE_SUB_FROM, 8, SCRATCH, frame_slot(FRAME_VALUE));
    emit_arithmetic(out, OP_ADD, 8, SCRATCH, operand_register(RDI));
    emit_load(out, RDI, frame_slot(FRAME_VALUE));
    emit_opcode(out, insn->form.encoding, 0, 0);
    emit_load(out, RDI, operand_register(SCRATCH));
    if (copies)
        emit_load(out, RSI, operand_register(POINTER));
}
