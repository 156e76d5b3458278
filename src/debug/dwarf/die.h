/* Reading the entries of DWARF. An attribute is also found in the entry's declaration, or in the
 * function that it is an inlined copy of. */
#pragma once

#include "base/buffer.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* Entries may refer to each other in a ring, so whatever follows them gives up at this depth. */
enum { DIE_MAX_DEPTH = 64 };

#define DIE_EACH_CHILD(child, parent)                                                              \
    for (Dwarf_Die child, *more_ = dwarf_child(parent, &(child)) == 0 ? &(child) : NULL; more_;    \
         more_ = dwarf_siblingof(&(child), &(child)) == 0 ? more_ : NULL)

/* NULL if it has none. */
const char *die_text(Dwarf_Die *die, unsigned attribute);
bool die_is_named(Dwarf_Die *die, const char *name);
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);
bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *out);
/* A DW_LANG_*, or -1. */
int die_language(Dwarf_Die *die);
bool die_is_record(Dwarf_Die *die);

/* With its namespaces and classes. NULL if it has no name; the caller frees it. */
char *die_function_name(Dwarf_Die *function);
