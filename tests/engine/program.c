/* Whatever a statement does to a reserved register it undoes again, so pointers stay near the end
 * of the first page of data, and the stack, with its return addresses, near that of the second. */
#include "tests/engine/program.h"

#include "engine/soft/decode/flag_effects.h"

enum { MAX_STATEMENTS = 90, MAX_MOVE = 48, MAX_LOCALS = 128 };
enum {
    OPCODE_PUSH_REGISTER = 0x50,
    OPCODE_POP_REGISTER = 0x58,
    OPCODE_PUSHF = 0x9c,
    OPCODE_LEAVE = 0xc9,
    OPCODE_LOOP = 0xe2,
    OPCODE_DECREMENT = 0xff,
};

static void write_block(struct program *program, unsigned depth);

static void write_stack_op(struct program *program, unsigned opcode, unsigned number) {
    emit_opcode(&program->out, (struct encoding){.opcode = opcode | (number & 7)}, number >> 3, 0);
}

/* The body sees `locals` bytes of stack that it may write. */
static void write_body(struct program *program, unsigned depth, unsigned locals) {
    unsigned outer = program->locals;
    program->locals = locals;
    write_block(program, depth - 1);
    program->locals = outer;
}

static void write_addition(struct program *program, unsigned number, int32_t amount) {
    if (one_in(program->random, 3)) {
        emit_advance(&program->out, number, amount);
        return;
    }
    bool adds = one_in(program->random, 2);
    emit_arithmetic_immediate(&program->out, adds ? OP_ADD : OP_SUB, 8, operand_register(number),
                              adds ? amount : -amount);
    program->undefined = 0;
}

static unsigned choose_condition(struct program *program) {
    unsigned condition = random_below(program->random, CONDITIONS);
    if (!program->intrude && (flag_effects_condition(condition) & program->undefined)) {
        emit_arithmetic(&program->out, OP_CMP, 4, program_free_register(program),
                        operand_register(program->counter));
        program->undefined = 0;
    }
    return condition;
}

static void write_choice(struct program *program, unsigned depth) {
    struct emitter *out = &program->out;
    unsigned condition = choose_condition(program);
    emit_branch(out, condition, out->at);
    uint8_t *open = out->at;
    uint16_t other_way = program->undefined;
    write_block(program, depth - 1);
    if (one_in(program->random, 2)) {
        emit_jump(out, out->at);
        emit_retarget(open, out->at);
        open = out->at;
        uint16_t first_way = program->undefined;
        program->undefined = other_way;
        other_way = first_way;
        write_block(program, depth - 1);
    }
    emit_retarget(open, out->at);
    program->undefined |= other_way;
}

static void write_loop(struct program *program, unsigned depth, unsigned most_rounds, bool drifts) {
    struct emitter *out = &program->out;
    write_stack_op(program, OPCODE_PUSH_REGISTER, program->counter);
    emit_constant(out, program->counter, 1 + random_below(program->random, most_rounds));
    uint8_t *head = out->at;
    bool by_loop = program->counter == RCX && one_in(program->random, 2);
    program->undefined |= by_loop ? FLAGS_STATUS : FLAG_CF;
    write_body(program, depth, 0);
    for (size_t i = 0; drifts && i < PROGRAM_POINTERS; i++)
        write_addition(program, program->pointers[i],
                       (int32_t)random_below(program->random, MAX_MOVE) - MAX_MOVE / 2);
    if (by_loop && out->at + 2 - head <= -INT8_MIN) {
        emit_byte(out, OPCODE_LOOP);
        emit_byte(out, (unsigned)(head - out->at - 1));
    } else {
        emit_op(out, OPCODE_DECREMENT, 8, 1, operand_register(program->counter));
        emit_branch(out, IF_NOT_EQUAL, head);
        program->undefined &= FLAG_CF;
    }
    write_stack_op(program, OPCODE_POP_REGISTER, program->counter);
}

static void write_frame(struct program *program, unsigned depth) {
    unsigned size = 8 * (1 + random_below(program->random, MAX_LOCALS / 8));
    bool by_rbp = one_in(program->random, 2) && !(program->reserved & 1U << RBP);
    if (by_rbp) {
        write_stack_op(program, OPCODE_PUSH_REGISTER, RBP);
        emit_load(&program->out, RBP, operand_register(RSP));
        program->reserved ^= 1U << RBP;
    }
    write_addition(program, RSP, -(int32_t)size);
    write_body(program, depth, size);
    if (by_rbp) {
        emit_byte(&program->out, OPCODE_LEAVE);
        program->reserved ^= 1U << RBP;
    } else {
        write_addition(program, RSP, (int32_t)size);
    }
}

static void write_push_and_pop(struct program *program, unsigned depth) {
    struct random *random = program->random;
    struct host_operand memory =
        operand_at(program->pointers[0], (int32_t)random_below(random, 32));
    if (one_in(random, 4) && (program->intrude || !program->undefined))
        emit_byte(&program->out, OPCODE_PUSHF);
    else if (one_in(random, 4))
        emit_indirect(&program->out, OP_PUSH, one_in(random, 2) ? memory : operand_at(RSP, 8));
    else
        write_stack_op(program, OPCODE_PUSH_REGISTER, random_below(random, NO_REGISTER));
    write_body(program, depth, program->locals + 8);
    if (one_in(random, 4))
        emit_op(&program->out, OPCODE_POP, 4, 0, memory);
    else
        write_stack_op(program, OPCODE_POP_REGISTER, program_free_register(program));
}

static void write_pointer_change(struct program *program, unsigned depth) {
    struct random *random = program->random;
    unsigned pointer = program->pointers[random_below(random, PROGRAM_POINTERS)];
    unsigned other = program->pointers[random_below(random, PROGRAM_POINTERS)];
    int32_t amount = (int32_t)random_below(random, 2 * MAX_MOVE) - MAX_MOVE;
    if (one_in(random, 2)) {
        write_addition(program, pointer, amount);
        write_block(program, depth - 1);
        write_addition(program, pointer, -amount);
        return;
    }
    if (one_in(random, 4))
        pointer = program->index;
    write_stack_op(program, OPCODE_PUSH_REGISTER, pointer);
    if (pointer == program->index)
        emit_load(&program->out, pointer, operand_register(program->counter));
    else if (one_in(random, 2))
        emit_load(&program->out, pointer, operand_register(other));
    else
        emit_op(&program->out, OPCODE_LEA, 8, pointer, operand_at(other, amount));
    write_body(program, depth, 0);
    write_stack_op(program, OPCODE_POP_REGISTER, pointer);
}

static const uint8_t *pick_function(struct program *program) {
    return program->functions[random_below(program->random, program->function_count)];
}

/* In either window, so that one page of code runs at two addresses. */
static void write_function_pointer(struct program *program, unsigned number) {
    uint64_t address = program_address(program, pick_function(program));
    emit_constant(&program->out, number,
                  one_in(program->random, 4) ? address ^ (WINDOW_HIGH ^ WINDOW_LOW) : address);
}

static void write_call(struct program *program) {
    struct emitter *out = &program->out;
    bool saves_frame = program->reserved & 1U << RBP; /* the callee may have taken it as free */
    if (saves_frame)
        write_stack_op(program, OPCODE_PUSH_REGISTER, RBP);
    unsigned target = program_free_register(program), other = program_free_register(program);
    if (one_in(program->random, 2)) {
        emit_call(out, pick_function(program));
    } else {
        write_function_pointer(program, target);
        write_function_pointer(program, other);
        emit_op(out, OPCODE_CMOV | choose_condition(program), 8, target, operand_register(other));
        bool in_memory = one_in(program->random, 2);
        if (in_memory)
            emit_store(out, operand_at(RSP, -16), target);
        emit_indirect(out, OP_CALL, in_memory ? operand_at(RSP, -16) : operand_register(target));
    }
    program->undefined = FLAGS_STATUS;
    if (saves_frame)
        write_stack_op(program, OPCODE_POP_REGISTER, RBP);
}

static void write_indirect_jump(struct program *program) {
    struct emitter *out = &program->out;
    enum { GAP = 16 };
    uint8_t *target = out->at + GAP;
    unsigned number = program_free_register(program);
    emit_constant(out, number, program_address(program, target));
    if (one_in(program->random, 2)) {
        emit_indirect(out, OP_JUMP, operand_register(number));
    } else { /* a return that no call matches */
        write_stack_op(program, OPCODE_PUSH_REGISTER, number);
        emit_byte(out, OPCODE_RET);
    }
    memset(out->at, OPCODE_RET, (size_t)(target - out->at));
    out->at = target;
}

static void write_statement(struct program *program, unsigned depth) {
    static void (*const nests[])(struct program *, unsigned) = {
        write_choice, write_choice, write_frame, write_push_and_pop, write_pointer_change};
    uint64_t choice = random_below(program->random, 28);
    if (choice < ARRAY_LENGTH(nests) && depth)
        nests[choice](program, depth);
    else if (choice == 5 && depth)
        write_loop(program, depth, 3, false);
    else if (choice == 6 && program->function_count)
        write_call(program);
    else if (choice == 7 && one_in(program->random, 2))
        write_indirect_jump(program);
    else if (choice >= 26 && program->intrude)
        program->intrude(program);
    else
        program_instruction(program);
}

/* Notes, for a fault anywhere in what has been written since `start`, which flags may differ. */
static void note_undefined(struct program *program, const uint8_t *start, uint16_t before) {
    for (const uint8_t *at = start; at < program->out.at; at++)
        program->undefined_at[at - program->scene->code] &= before;
}

static void write_block(struct program *program, unsigned depth) {
    uint64_t count = 1 + random_below(program->random, one_in(program->random, 8) ? 80 : 8);
    for (; count && program->statements; count--) {
        const uint8_t *start = program->out.at;
        uint16_t before = program->undefined;
        program->statements--;
        write_statement(program, depth);
        if (opcodes_model_decode(start).length == program->out.at - start)
            note_undefined(program, start, before);
    }
}

static uint8_t reserve(struct program *program) {
    unsigned number = program_free_register(program);
    program->reserved |= 1U << number;
    return (uint8_t)number;
}

static void set_registers(struct program *program) {
    struct random *random = program->random;
    struct cpu *cpu = &program->scene->cpu;
    scene_shuffle(random, cpu);
    if (!one_in(random, 4)) {
        cpu->mxcsr |= MXCSR_DEFAULT;
        cpu->x87.control |= X87_EXCEPTIONS;
        x87_normalise(&cpu->x87);
    }
    program->reserved = 1U << RSP;
    for (size_t i = 0; i < PROGRAM_POINTERS; i++) {
        /* Some start by a hole or by the read-only page, and so may fault in time. */
        uint64_t centre = !one_in(random, 8)  ? PAGE_BYTES
                          : one_in(random, 2) ? 128
                                              : WRITABLE_BYTES - 128;
        program->pointers[i] = reserve(program);
        cpu->general[program->pointers[i]] = (one_in(random, 2) ? WINDOW_LOW : WINDOW_HIGH) + DATA +
                                             centre + random_below(random, 512) - 256;
    }
    program->index = reserve(program);
    program->counter = reserve(program);
    cpu->general[program->index] = random_below(random, 8);
    cpu->general[program->counter] = 0;
    cpu->general[RSP] =
        program->window + DATA + 2 * PAGE_BYTES +
        (random_below(random, 512) & (one_in(random, 4) ? UINT64_MAX : ~(uint64_t)7));
}

void program_write(struct program *program, struct scene *scene, struct random *random) {
    *program = (struct program){
        .intrude = program->intrude,
        .scene = scene,
        .random = random,
        .out = {scene->code + PAGE_BYTES - random_below(random, 1000)},
        .window = one_in(random, 2) ? WINDOW_LOW : WINDOW_HIGH,
    };
    memset(scene->code, INT3, CODE_BYTES);
    memset(program->undefined_at, UINT8_MAX, sizeof program->undefined_at);
    set_registers(program);
    for (uint64_t count = random_below(random, PROGRAM_FUNCTIONS + 1); count; count--) {
        uint8_t *start = program->out.at;
        program->undefined = FLAGS_STATUS;
        program->statements = MAX_STATEMENTS / 6;
        write_block(program, 2);
        emit_byte(&program->out, OPCODE_RET);
        program->functions[program->function_count++] = start;
    }
    scene->cpu.rip = program_address(program, program->out.at);
    program->undefined = 0;
    program->statements = MAX_STATEMENTS;
    write_loop(program, 4, 8, true);
    program->undefined_at[program->out.at + 1 - scene->code] = program->undefined;
    memset(program->out.at, INT3, (size_t)(scene->code + CODE_BYTES - program->out.at));
}
