/* Finds CPython in a process, by the symbols that every build exports. */
#pragma once

#include "debug/language/language.h"
#include "debug/python/reader.h"

struct python_runtime {
    struct python reader;        /* which reads through the process */
    const struct module *module; /* the program, or libpython */
    uint64_t add_traceback;      /* the address of PyTraceBack_Here, or 0 */
};

enum attachment python_attach(struct process *process);

/* These are for a process whose language is Python. */
static inline const struct python_runtime *python_runtime_of(const struct process *process) {
    return process->runtime.data;
}

static inline const struct python *python_of(const struct process *process) {
    return &python_runtime_of(process)->reader;
}
