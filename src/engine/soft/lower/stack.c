/* Pushes and pops are plain accesses at a distance from rsp, which catches up only when something
 * needs its value. An instruction changes the lag last, so a fault leaves rsp as it was. */
#include "engine/soft/lower/lower.h"

static void emit_move(struct emitter *out, struct host_operand to, struct host_operand from) {
    if (!to.memory) {
        emit_load(out, to.base, from);
    } else if (!from.memory) {
        emit_store(out, to, from.base);
    } else {
        emit_load(out, SCRATCH, from);
        emit_store(out, to, SCRATCH);
    }
}

static struct host_operand push_slot(struct lowering *lowering) {
    struct host_operand slot = lower_access(lowering, lowering->item->access_count - 1U);
    lowering->stack_lag -= 8;
    return slot;
}

struct host_operand lower_source(struct lowering *lowering) {
    const struct instruction *insn = &lowering->item->insn;
    if (!insn->memory && insn->rm != RSP)
        return guest_register(insn->rm);
    if (!insn->memory)
        lower_settle_stack(lowering);
    struct host_operand source = insn->memory ? lower_access(lowering, 0) : guest_register(RSP);
    emit_move(lowering->hot, frame_slot(FRAME_VALUE), source);
    return frame_slot(FRAME_VALUE);
}

void lower_push_constant(struct lowering *lowering, uint64_t value) {
    struct host_operand slot = push_slot(lowering);
    if (fits_int32((int64_t)value)) {
        emit_store_immediate(lowering->hot, 8, slot, (int32_t)value);
    } else {
        emit_constant(lowering->hot, SCRATCH, value);
        emit_store(lowering->hot, slot, SCRATCH);
    }
}

void lower_push(struct lowering *lowering) {
    const struct instruction *insn = &lowering->item->insn;
    if (insn->form.immediate_size) {
        lower_push_constant(lowering, (uint64_t)insn->immediate);
        return;
    }
    struct host_operand source = lower_source(lowering);
    emit_move(lowering->hot, push_slot(lowering), source);
}

void lower_push_flags(struct lowering *lowering) {
    const struct cpu *cpu = lowering->engine->cpu;
    struct emitter *out = lowering->hot;
    struct host_operand scratch = operand_register(SCRATCH);
    lower_flags_release(lowering, FLAGS_STATUS);
    struct host_operand slot = push_slot(lowering);
    emit_op(out, OPCODE_MOVZX_BYTE, 4, SCRATCH, frame_slot(FRAME_STATUS));
    emit_shift(out, OP_SHL, 4, SCRATCH, (unsigned)__builtin_ctz(FLAG_OF));
    emit_arithmetic(out, OP_OR, 1, SCRATCH, frame_slot(FRAME_STATUS + 1));
    emit_arithmetic(out, OP_OR, 4, SCRATCH, operand_variable(&cpu->control_flags));
    emit_arithmetic(out, OP_OR, 4, SCRATCH, operand_variable(&cpu->interrupt_flag));
    if (lowering->plan->mode == MODE_STEP) /* no other block runs with RF set */
        emit_arithmetic_immediate(out, OP_AND, 4, scratch, ~FLAG_RF);
    emit_store(out, slot, SCRATCH);
}

void lower_pop(struct lowering *lowering) {
    const struct instruction *insn = &lowering->item->insn;
    struct host_operand top = lower_access(lowering, 0);
    if (insn->memory) {
        emit_move(lowering->hot, frame_slot(FRAME_VALUE), top);
        emit_move(lowering->hot, lower_access(lowering, 1), frame_slot(FRAME_VALUE));
    } else {
        emit_move(lowering->hot, guest_register(insn->rm), top);
    }
    lowering->stack_lag = !insn->memory && insn->rm == RSP ? 0 : lowering->stack_lag + 8;
}

void lower_leave(struct lowering *lowering) {
    struct host_operand saved = lower_access(lowering, 0);
    emit_load(lowering->hot, GUEST_STACK, guest_register(RBP));
    emit_load(lowering->hot, RBP, saved);
    lowering->stack_lag = 8;
}
