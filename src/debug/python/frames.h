/* The interpreter's records of its threads, and of the calls that each is in. */
#pragma once

#include "debug/python/code.h"

struct python_frame {
    uint64_t address, code;
    struct python_bytecode bytecode;
    uint64_t offset; /* of the instruction that it has begun last */
    /* Since 3.11, an address on the native stack, in the frame that executes this one. */
    uint64_t anchor;
};

/* Fails if the frame has no code, or is at no instruction of it. */
bool python_frame_read(const struct python *py, uint64_t address, struct python_frame *out);

/* Appends the address of each thread's state, as uint64_t, in all the process's interpreters. */
void python_threads(const struct python *py, struct buffer *out);
/* The state of the thread whose fs_base that is, or 0. */
uint64_t python_find_thread(const struct python *py, uint64_t thread_pointer);

/* Appends up to `limit` of a thread's struct python_frame, innermost first, and returns whether
 * there are more. Calls that are still being set up are left out, as in a traceback. */
bool python_thread_frames(const struct python *py, uint64_t thread, size_t limit,
                          struct buffer *out);
