/* Puts Python's frames into a thread's native stack, in place of the interpreter's own. */
#pragma once

#include "debug/python/frames.h"
#include "debug/stack/stack.h"

/* `list` holds the thread's struct python_frame, innermost first. */
void python_mix_frames(struct stack *stack, const struct buffer *list);

/* Inserts one, unless its code cannot be read. */
bool python_insert_frame(struct stack *stack, size_t index, struct frame_state *host,
                         const struct python_frame *call);

/* What a frame was made from. */
static inline struct python_frame python_frame_of(const struct frame *frame) {
    return (struct python_frame){
        .address = frame->handles[0],
        .code = frame->handles[1],
        .bytecode = {frame->handles[2], frame->handles[3] >> 32},
        .offset = (uint32_t)frame->handles[3],
    };
}
