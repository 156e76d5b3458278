/* The table of functions that every Go program has, even a stripped one. Only the layout of Go 1.18
 * and later is known, and only in a program with fixed addresses. Any other has no functions. */
#pragma once

#include "program_file.h"

struct go_symbols {
    struct section table;
    uint64_t count, text;
    uint64_t names, units, files, values, functions; /* offsets in the table */
};

struct go_symbols go_symbols_read(const struct program_file *file);

/* Where a function starts or, for the index `count`, where the last one ends. */
uint64_t go_symbols_address(const struct go_symbols *symbols, uint64_t index);

/* Each of these texts is empty if it is unknown. */
const char *go_symbols_name(const struct go_symbols *symbols, uint64_t index);
const char *go_symbols_name_at(const struct go_symbols *symbols, uint64_t address);
/* The file in which a function starts. */
const char *go_symbols_file(const struct go_symbols *symbols, uint64_t index, uint32_t *line);
