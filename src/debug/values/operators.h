/* What C's operators do to values. `text` is the operand as it was written, for errors. */
#pragma once

#include "debug/values/names.h"

struct operand {
    struct value value;
    const struct frame_state *frame;
    const char *text;
    int length;
};

/* Each replaces the value of its first operand. */
bool operator_follow(struct operand *self, struct error *err);
bool operator_member(struct operand *self, const char *name, struct error *err);
bool operator_index(struct operand *self, const struct operand *index, struct error *err);
bool operator_address(struct operand *self, struct error *err);
bool operator_cast(struct operand *self, struct type type, struct error *err);
/* One of + - * / % and gdb's @, which makes an array of what is there and after it. */
bool operator_binary(struct operand *self, char sign, const struct operand *other,
                     struct error *err);

/* A reference stands for what it refers to. */
bool operator_unwrap(struct operand *self, struct error *err);
/* Says why the operand has no value, and returns false. */
bool operator_explain_absence(const struct operand *self, struct error *err);
