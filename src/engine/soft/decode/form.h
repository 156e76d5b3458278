/* What the CPU model says about one form of instruction: an opcode with its prefixes, whatever
 * its registers, address and immediate are. Zydis is asked once for each form. */
#pragma once

#include "engine/cpu_model.h"
#include "engine/x86.h"

#include <Zydis/Mnemonic.h>

/* How an instruction is carried out. */
enum kind {
    KIND_INVALID,
    KIND_COPY, /* the host runs it, with its registers and memory operand rewritten */
    KIND_SHIFT,
    KIND_BIT_SCAN,
    KIND_BIT_STRING,  /* BT and its kin, with a register that can reach past the memory operand */
    KIND_EXCHANGE,    /* XCHG with memory */
    KIND_MASKED_MOVE, /* copied if the TLB has all that it could touch; else a helper runs it */
    KIND_NOP,
    KIND_LEA,
    KIND_PUSH,
    KIND_PUSH_FLAGS,
    KIND_POP,
    KIND_LEAVE,
    KIND_FILL_OR_COPY, /* REP STOS and REP MOVS; a helper runs those that take more than a burst */
    KIND_CLI,
    KIND_STI,
    KIND_BRANCH,
    KIND_JUMP,
    KIND_JUMP_INDIRECT,
    KIND_CALL,
    KIND_CALL_INDIRECT,
    KIND_RETURN,
    KIND_EMULATED, /* a helper in C runs it, and the next instruction follows */
    KIND_SYSTEM,   /* a helper in C runs it, and anything may follow */
};

/* Each is emulate_NAME() in emulate.h. */
/* clang-format off */
#define HELPERS(X)                                                                                 \
    X(invalid) X(forbidden) X(string) X(translate_byte) X(enter) X(narrow_stack) X(loop)           \
    X(double_shift) X(direction) X(pop_flags) X(interrupt_flag) X(halt) X(port) X(timestamp)       \
    X(random) X(cpuid) X(control_register) X(debug_register) X(machine_status) X(msr) X(xcr)       \
    X(swap_gs) X(cache_control) X(table_register) X(system_segment) X(move_segment)                \
    X(stack_segment) X(far_pointer) X(inspect_segment) X(far_branch) X(far_return) X(interrupt)    \
    X(interrupt_return) X(system_call) X(system_return) X(gather) X(masked_move) X(masked_bytes)   \
    X(reciprocal) X(dot_product) X(load_mxcsr) X(save_state) X(restore_state) X(x87_environment)   \
    X(x87_math) X(base_register)
/* clang-format on */

enum helper {
#define X(name) HELPER_##name,
    HELPERS(X)
#undef X
};

/* What is done to a general register named by a field of the instruction, or to memory. */
enum use { USE_READ = 1, USE_WRITE = 2, USE_BYTE = 4 };

/* The conditions of KIND_BRANCH that are not in the flags. */
enum { IF_RCX_ZERO = CONDITIONS, IF_LOOP };

/* What tells forms apart. `reg` and `rm` are fixed unless they are part of the opcode. */
struct form_key {
    struct encoding encoding;
    uint8_t reg, rm;
    bool has_modrm;
    bool memory;
    bool lock;
    bool address32;
    bool has_vvvv; /* VEX.vvvv is not 0 */
    bool names_r8; /* tells XCHG R8, RAX from NOP */
};

/* Masks of status flags. An undefined flag is also written, and the model makes it 0. */
struct flag_effects {
    _Alignas(8) uint16_t read; /* so that a copy is one move */
    uint16_t written, undefined;
};

struct form {
    struct encoding encoding; /* without the prefixes that have no meaning here */
    uint16_t mnemonic;
    uint8_t kind;
    uint8_t helper;
    struct flag_effects flags;
    uint16_t implicit_writes; /* general registers that no field names */
    uint16_t memory_size;
    uint8_t memory_use;
    uint8_t reg_use, rm_use, vvvv_use;
    uint8_t operand_size;
    uint8_t immediate_size;
    uint8_t condition;
    uint8_t extension; /* the enum cpu_extension that it belongs to, or 0 */
    bool has_modrm : 1;
    bool register_in_opcode : 1;
    bool absolute_address : 1; /* MOV with a full address in place of ModRM */
    bool may_trap : 1;         /* the host can raise an exception for it */
    bool atomic : 1;
};

struct form form_describe(struct form_key key, enum cpu_model model);
