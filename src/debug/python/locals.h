/* The variables that a frame keeps in itself, and those that it shares with closures. */
#pragma once

#include "debug/python/containers.h"
#include "debug/python/frames.h"

struct python_local {
    struct python_item item; /* the key is its name; the value is 0 if it is unbound */
    bool argument;
};

/* Appends a struct python_local for each, with the arguments first. */
void python_locals(const struct python *py, const struct python_frame *frame, struct buffer *out);

/* The dict in which the body of a module or a class has its variables; 0 for a function. */
uint64_t python_namespace(const struct python *py, const struct python_frame *frame);

/* How many words the variables take, below the frame's stack of values. */
uint64_t python_local_count(const struct python *py, uint64_t code);
