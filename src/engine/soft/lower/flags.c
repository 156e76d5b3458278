/* The guest's status flags are the host's until a check of the TLB or of a gate needs those. Then,
 * if they are live, they move to the frame, and come back only for an instruction that reads them.
 * Between blocks they are in the frame. */
#include "engine/soft/decode/flag_effects.h"
#include "engine/soft/lower/lower.h"

static void emit_capture(struct emitter *out) {
    emit_load(out, SCRATCH, operand_register(RAX));
    emit_byte(out, OPCODE_LAHF);
    emit_op(out, OPCODE_SET | IF_OVERFLOW, 4, 0, operand_register(RAX));
}

static void emit_clear(struct emitter *out, uint16_t flags) {
    emit_arithmetic_immediate(out, OP_AND, 4, operand_register(RAX), (int32_t)~status_pack(flags));
}

static void emit_keep(struct emitter *out) {
    emit_op(out, OPCODE_STORE, 4, RAX, frame_slot(FRAME_STATUS));
    emit_load(out, RAX, operand_register(SCRATCH));
}

void lower_emit_flags_save(struct emitter *out, uint16_t undefined) {
    emit_capture(out);
    if (undefined)
        emit_clear(out, undefined);
    emit_keep(out);
}

void lower_flags_save(struct lowering *lowering, uint16_t live) {
    if (!live || lowering->flags_in_frame)
        return;
    uint16_t undefined = lowering->undefined_flags & live;
    lower_emit_flags_save(lowering->hot, undefined);
    lowering->flags_in_frame = true;
    lowering->flags_in_host = !undefined;
}

void lower_flags_release(struct lowering *lowering, uint16_t live) {
    lower_flags_save(lowering, live);
    lowering->flags_in_host = false;
}

static void bring_to_host(struct lowering *lowering) {
    if (lowering->flags_in_host)
        return;
    struct emitter *out = lowering->hot;
    emit_load(out, SCRATCH, operand_register(RAX));
    emit_op(out, OPCODE_LOAD, 4, RAX, frame_slot(FRAME_STATUS));
    emit_arithmetic_immediate(out, OP_ADD, 1, operand_register(RAX), INT8_MAX); /* overflows if 1 */
    emit_byte(out, OPCODE_SAHF);
    emit_load(out, RAX, operand_register(SCRATCH));
    lowering->flags_in_host = true;
    lowering->undefined_flags = 0;
}

static void make_readable(struct lowering *lowering, uint16_t read) {
    if (lowering->flags_in_host && (lowering->undefined_flags & read))
        lower_flags_release(lowering, lowering->item->live_before);
}

void lower_flags_before(struct lowering *lowering) {
    const struct planned *item = lowering->item;
    struct flag_effects effects = item->insn.flags;
    make_readable(lowering, effects.read);
    if (effects.read || (effects.written && (item->live_after & ~effects.written)))
        bring_to_host(lowering);
}

void lower_flags_after(struct lowering *lowering) {
    struct flag_effects effects = lowering->item->insn.flags;
    if (!effects.written)
        return;
    lowering->undefined_flags = (lowering->undefined_flags & ~effects.written) | effects.undefined;
    lowering->flags_in_host = true;
    lowering->flags_in_frame = false;
}

unsigned lower_flags_condition(struct lowering *lowering, unsigned condition) {
    uint16_t read = flag_effects_condition(condition);
    make_readable(lowering, read);
    if (lowering->flags_in_host || condition >= IF_LESS) {
        bring_to_host(lowering);
        return condition;
    }
    bool overflow = read == FLAG_OF;
    emit_op(lowering->hot, OPCODE_TEST_IMMEDIATE, 1, 0,
            frame_slot(overflow ? STATUS_OVERFLOW : STATUS_OTHERS));
    emit_byte(lowering->hot, overflow ? 1 : read);
    return IF_NOT_EQUAL ^ (condition & 1);
}

void lower_flags_before_shift(struct lowering *lowering) {
    const struct planned *item = lowering->item;
    const struct flag_effects *most = &item->insn.form.flags;
    if (item->live_after) {
        lower_flags_save(lowering, item->live_before);
        emit_store(lowering->hot, frame_slot(FRAME_VALUE), RCX);
    }
    make_readable(lowering, most->read);
    if (most->read || (item->live_after & ~most->written)) {
        /* A rotation passes flags through, which must not be ones that are really 0. */
        make_readable(lowering, item->live_after);
        bring_to_host(lowering);
    }
}

/* Clears `flags` in eax unless the count, which is in the frame, is below `limit`. */
static void emit_clear_from(struct emitter *out, int32_t limit, uint16_t flags) {
    emit_arithmetic_immediate(out, OP_CMP, 4, frame_slot(FRAME_VALUE), limit);
    emit_arithmetic(out, OP_SBB, 4, POINTER, operand_register(POINTER));
    emit_arithmetic_immediate(out, OP_OR, 4, operand_register(POINTER),
                              (int32_t)~status_pack(flags));
    emit_arithmetic(out, OP_AND, 4, RAX, operand_register(POINTER));
}

void lower_flags_after_shift(struct lowering *lowering) {
    const struct form *form = &lowering->item->insn.form;
    uint16_t live = lowering->item->live_after;
    struct emitter *out = lowering->hot;
    lowering->flags_in_host = false;
    if (!live)
        return;
    unsigned mask = flag_effects_count_mask(form);
    emit_capture(out);
    if (form->flags.undefined)
        emit_clear(out, form->flags.undefined);
    emit_arithmetic_immediate(out, OP_AND, 4, frame_slot(FRAME_VALUE), (int32_t)mask);
    emit_op(out, OPCODE_CMOV | IF_EQUAL, 4, RAX, frame_slot(FRAME_STATUS));
    emit_clear_from(out, 2, FLAG_OF);
    if (flag_effects_shift(form, mask).undefined & FLAG_CF)
        emit_clear_from(out, 8 * form->operand_size, FLAG_CF);
    emit_keep(out);
}
