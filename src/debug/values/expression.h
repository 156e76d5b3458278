/* C expressions over a stack's variables: locals, arguments, statics, globals and thread-locals,
 * `->`, `.`, `[]`, `*`, `&`, `::`, casts, sizeof, arithmetic, numbers and $registers. */
#pragma once

#include "debug/stack/stack.h"

/* The own frame, then its callers, then the frames inside it: the first that has the names. */
#define EXPRESSION_ANY_FRAME SIZE_MAX

struct value;

/* A zeroed one is empty. */
struct evaluation {
    bool in_memory; /* otherwise it is in a register, or computed, and has no address */
    uint64_t address, size;
    unsigned bit_offset, bit_size; /* of a bit field within those bytes, or both 0 */
    char *type;
    char *text; /* the value, printed; safe for a terminal */
    struct value *value;
};

#define AUTO_EVALUATION CLEANUP(evaluation_free)

/* Errors name the expression and say what to do. err->code is ENOENT for a name that this stack
 * does not have, so that another thread's may be tried. The caller releases *out in any case. */
bool expression_evaluate(struct evaluation *out, const struct stack *stack, size_t frame,
                         const char *text, struct error *err);

/* Prints `size` bytes from any other moment as a value of the same type, following no pointer. It
 * needs only the symbols to be still there. The caller frees it. */
char *evaluation_format(const struct evaluation *evaluation, const void *bytes);

void evaluation_free(struct evaluation *evaluation);
