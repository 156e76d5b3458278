/* A look into the ELF file of a program that may be a test binary. */
#pragma once

#include "launch.h"

#include <stdint.h>

/* A zeroed one has no sections. */
struct program_file {
    const char *data;
    size_t size;
};

struct section {
    const char *data; /* NULL if it is missing, or has no bytes in the file */
    uint64_t address, size;
};

/* The file stays mapped. */
struct program_file program_file_open(const struct launch *launch);
/* The same, but it does not look into compilers and the system's own programs. */
struct program_file program_file_open_if_own(const struct launch *launch);

struct section program_file_section(const struct program_file *file, const char *name);
/* The address of a function with `part` in its symbol, or 0. */
uint64_t program_file_find_function(const struct program_file *file, const char *part);
bool program_file_has(const struct program_file *file, const char *section, const char *text);
