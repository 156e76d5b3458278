/* Evaluates an expression in the frames of a stack, each in its own language. */
#pragma once

#include "debug/language/objects.h"

/* The own frame, then its callers, then the frames inside it: the first that has the names. */
#define EXPRESSION_ANY_FRAME SIZE_MAX

struct value;

/* A zeroed one is empty. */
struct evaluation {
    bool in_memory; /* otherwise it is in a register, or computed, and has no address */
    uint64_t address, size;
    char *type;
    char *text; /* the value, printed; safe for a terminal */
    /* A part of the expression that is followed although it is null or leads nowhere, or NULL. It
     * may be set after a failure too. */
    char *bad_pointer;
    struct value *value;              /* of a C expression */
    const struct object_model *model; /* of any other, whose value is `object` */
    struct object_value object;
};

#define AUTO_EVALUATION CLEANUP(evaluation_free)

/* Errors name the expression and say what to do. err->code is ENOENT for a name that this stack
 * does not have, so that another thread's may be tried. The caller releases *out in any case. */
bool expression_evaluate(struct evaluation *out, const struct stack *stack, size_t frame,
                         const char *text, struct error *err);

/* Prints `size` bytes from another moment as a value of the same type. An object is read from
 * `process`, which is of that moment, but no pointer of C's is followed. The caller frees it. */
char *evaluation_format(const struct evaluation *evaluation, struct process *process,
                        const void *bytes);

void evaluation_free(struct evaluation *evaluation);
