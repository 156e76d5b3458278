/* Looks up attributes as Python does, as far as that needs no code to run. */
#pragma once

#include "debug/python/containers.h"

struct python_attribute {
    struct python_item item;
    uint64_t dict; /* that has it, or 0 */
};

enum python_lookup {
    PYTHON_FOUND,
    PYTHON_MISSING,
    PYTHON_COMPUTED, /* by a property or the like */
};

enum python_lookup python_lookup(const struct python *py, uint64_t object, const char *name,
                                 struct python_attribute *out);
/* Its value, or 0. */
uint64_t python_attribute(const struct python *py, uint64_t object, const char *name);

/* Those of the instance itself, in its slots and then in its table. */
void python_visit_attributes(const struct python *py, uint64_t object, python_visitor *visit,
                             void *context);

/* A global of a module that the thread's interpreter has imported, or 0. */
uint64_t python_module_global(const struct python *py, uint64_t thread, const char *module,
                              const char *name);
