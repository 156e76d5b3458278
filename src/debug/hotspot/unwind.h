/* Unwinds the frames of generated code: the interpreter's, compiled methods' and stubs'. A thread
 * may be at any instruction, so where a frame can be half built there are several guesses at its
 * caller, and the first from which the unwinding can go on is taken. */
#pragma once

#include "debug/hotspot/code_cache.h"

/* Words from an interpreted frame's frame pointer. */
enum {
    SLOT_CALLER_SP = -1,
    SLOT_METHOD = -3,
    SLOT_POOL_CACHE = -6,
    SLOT_LOCALS = -7,
    SLOT_BYTECODE = -8,
    SLOT_MONITORS = -9,
};

#define INTERPRETER_FETCH "\x41\x0f\xb6\x5d" /* movzx ebx, byte [r13 + N] */

struct code_frame {
    uint64_t pc, sp, fp;
    bool stopped;                      /* at any instruction; otherwise it is in a call */
    const struct registers *registers; /* or NULL */
};

struct code_frame code_frame_of(const struct frame_state *state);

static inline uint64_t frame_slot(const struct jvm *jvm, uint64_t fp, int slot) {
    return jvm_word(jvm, fp + (uint64_t)slot * JVM_WORD);
}

/* For a frame in the interpreter: its method and the index of its bytecode. It gives NULL while the
 * frame pointer is not that of a whole frame of its own. */
const struct java_method *interpreted_method(struct jvm *jvm, const struct code_frame *frame,
                                             uint32_t *index);

/* How much of a compiled method's frame is on the stack, without the return address. */
uint64_t compiled_frame_bytes(const struct jvm *jvm, const struct code_blob *blob, uint64_t pc);
/* Where a compiled method's frame is in its code, which the return address may not tell. */
uint64_t compiled_frame_pc(const struct jvm *jvm, const struct code_blob *blob,
                           const struct code_frame *frame);

/* *guessed says whether the caller had to be searched for. */
bool unwind_code(struct jvm *jvm, const struct code_frame *frame, struct code_frame *caller,
                 bool *guessed);
