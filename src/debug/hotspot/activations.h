/* The calls of Java methods that one frame of generated code stands for. */
#pragma once

#include "debug/hotspot/unwind.h"

struct activation {
    const struct java_method *method;
    uint32_t index; /* of the bytecode */
    uint32_t scope; /* in compiled code, if that describes this very instruction; or 0 */
    bool compiled;
    bool inlined;     /* into the next */
    bool approximate; /* it is that of an instruction near by */
};

/* Fills an empty buffer with a struct activation for each, innermost first. A stub has none. */
void activations_of(struct jvm *jvm, const struct code_frame *frame, struct buffer *out);

/* These are for a frame of a stack. */
void activation_store(const struct activation *activation, struct frame *frame);
bool activation_load(struct activation *out, const struct frame *frame);

/* It fails if the compiler has not kept the variable. */
bool activation_local(const struct frame *frame, const struct java_local *local,
                      struct object_value *out);
/* Appends, as uint64_t, the objects that the frame has locked or is about to. */
void activation_monitors(const struct frame *frame, struct buffer *out);
