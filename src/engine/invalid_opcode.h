/* Why the CPU raised #UD for some bytes, in terms that a user can act on. */
#pragma once

#include "engine/cpu_model.h"

enum invalid_reason {
    INVALID_UNKNOWN, /* the bytes are no instruction that we know of */
    INVALID_TRAP,    /* UD2 or its kin, which exist for this */
    INVALID_FEATURE, /* the model lacks its feature */
    INVALID_REFUSED, /* the model has the feature, but not this use of it */
};

struct invalid_opcode {
    enum invalid_reason reason;
    char text[128];   /* in Intel's syntax, or the first bytes in hex */
    char feature[32]; /* such as "AVX512F", with INVALID_FEATURE */
    bool new_runs_have_it;
};

struct invalid_opcode invalid_opcode_explain(enum cpu_model model, const uint8_t *bytes,
                                             size_t size);
