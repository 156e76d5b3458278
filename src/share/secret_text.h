/* Finds likely secrets in text, by the name that they are assigned to or by their format. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* No more than this is looked at from one place. */
enum { SECRET_MAX_SIZE = 4096 };

enum secret_context {
    SECRET_IN_SETTINGS, /* a variable, a command or a configuration file: every sign counts */
    SECRET_IN_OUTPUT,   /* what a program printed: a name counts in capitals, or if its value is
                           random */
    SECRET_IN_SOURCE,   /* code and prose, which are full of examples: a value must be random */
};

struct secret {
    const char *what; /* such as "a GitHub token" */
    size_t start, size;
};

/* Finds the first. Its time is linear in `size`. */
bool secret_find(struct secret *out, const char *text, size_t size, enum secret_context context);
