/* What C's operators do to values. `text` is the operand as it was written, for errors. */
#pragma once

#include "debug/values/names.h"

struct subexpression {
    struct value value;
    const struct frame_state *frame;
    const char *text;
    int length;
    char **bad_pointer; /* is set to the text of the first that is followed to unmapped memory */
};

/* Each replaces the value of its first operand. */
bool operator_follow(struct subexpression *self, struct error *err);
bool operator_member(struct subexpression *self, const char *name, struct error *err);
bool operator_index(struct subexpression *self, const struct subexpression *index,
                    struct error *err);
bool operator_address(struct subexpression *self, struct error *err);
bool operator_cast(struct subexpression *self, struct type type, struct error *err);
/* One of + - * / % and gdb's @, which makes an array of what is there and after it. */
bool operator_binary(struct subexpression *self, char sign, const struct subexpression *other,
                     struct error *err);

/* A reference stands for what it refers to. */
bool operator_unwrap(struct subexpression *self, struct error *err);
/* Says why the operand has no value, and returns false. */
bool operator_explain_absence(const struct subexpression *self, struct error *err);
