/* The registers and scopes of a stack frame, from which its variables and its caller are found. */
#pragma once

#include "debug/dwarf/scopes.h"
#include "debug/symbols/process.h"

/* As DWARF numbers them. */
enum {
    REGISTER_RBX = 3,
    REGISTER_RBP = 6,
    REGISTER_RSP = 7,
    REGISTER_R12 = 12,
    REGISTER_RIP = 16,
    REGISTER_COUNT,
};

struct registers {
    uint64_t values[REGISTER_COUNT];
    bool known[REGISTER_COUNT];
};

struct frame_state {
    struct process *process;
    struct module *module; /* or NULL */
    struct registers registers;
    uint64_t thread_pointer;
    uint64_t pc;  /* an address inside the instruction, which in a caller is the call */
    uint64_t cfa; /* the stack pointer before the call, or 0 */
    bool interrupted, guessed;
    struct unit *unit; /* or NULL */
    /* Up to the frame's innermost block. Its own begin at `first_scope`, with the function. */
    struct scopes scopes;
    size_t first_scope;
    const struct frame_state *caller; /* of the function that it is inlined in, or NULL */
};

/* NULL if it cannot be read. */
static inline struct object *frame_object(const struct frame_state *frame) {
    return frame->module ? frame->module->object : NULL;
}

static inline uint64_t frame_object_pc(const struct frame_state *frame) {
    return frame->pc - (frame->module ? frame->module->bias : 0);
}
