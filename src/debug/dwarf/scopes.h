/* Maps an address in an object to its source line, and to the functions and blocks around it. */
#pragma once

#include "debug/dwarf/die.h"
#include "debug/symbols/object.h"

/* The function, and then each block and inlined call inside it. */
struct scopes {
    Dwarf_Die items[DIE_MAX_DEPTH];
    size_t count;
};

/* NULL if no debug information covers the address. */
struct unit *scopes_unit_at(struct object *object, uint64_t address);
void scopes_at(struct scopes *out, struct unit *unit, uint64_t address);

/* These give the file, or NULL. The caller frees it. */
char *scopes_line_at(struct unit *unit, uint64_t address, unsigned *line);
char *scopes_call_site(struct unit *unit, Dwarf_Die *inlined, unsigned *line);
