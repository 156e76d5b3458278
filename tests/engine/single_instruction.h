/* Scenes of one random instruction, with its registers aimed at the window. */
#pragma once

#include "tests/engine/opcodes.h"

struct single_instruction {
    struct decoded decoded;
    uint64_t rip;
    uint64_t address;    /* of the memory operand that the instruction names, if any */
    bool inside;         /* no operand reaches past writable memory */
    bool flags_replaced; /* the next instruction writes all of them */
};

/* Keeps most of scene->data, and all of scene->cpu that ring 3 cannot change. */
void single_instruction_write(struct scene *scene, const struct pattern *pattern,
                              struct random *random, struct single_instruction *out);
