/* The table of functions that Go 1.18 and later keep for their own tracebacks, even in a stripped
 * program. */
#pragma once

#include "debug/symbols/image.h"

/* The texts are borrowed from the image. */
struct go_place {
    const char *function;
    const char *file; /* or NULL */
    unsigned line;
    uint64_t frame_size; /* from the stack pointer to the return address */
};

bool go_table_find(const struct image *image, uint64_t address, struct go_place *out);

/* The directory that the standard library was in, ending in a slash, or empty if the build left
 * directories out. NULL if this is no Go program. The caller frees it. */
char *go_table_root(const struct image *image);
