/* The types of values: DWARF's, and those that expressions make from them. */
#pragma once

#include "debug/dwarf/die.h"

/* A zeroed one is void. */
struct type {
    Dwarf_Die die; /* zeroed for one of C's own, which has these three instead */
    const char *name;
    uint64_t size;
    int encoding;
    unsigned dimension; /* how many of an array's have been indexed away */
    unsigned pointers;  /* around all that */
    uint64_t repeat;    /* if not 0, it is an array of this many of the above */
};

enum type_kind {
    TYPE_VOID,
    TYPE_NUMBER,
    TYPE_ENUM,
    TYPE_POINTER,
    TYPE_REFERENCE,
    TYPE_ARRAY,
    TYPE_RECORD,
    TYPE_FUNCTION,
};

/* Of a variable or member. */
struct type type_of(Dwarf_Die *die);
/* "int", "unsigned long", "uint32_t" and their like. */
bool type_builtin(struct type *out, const char *name);

/* These look through typedefs and qualifiers. */
Dwarf_Die type_bare(const struct type *type);
enum type_kind type_kind(const struct type *type);
uint64_t type_size(const struct type *type);   /* 0 if it is not known */
uint64_t type_length(const struct type *type); /* of an array; 0 if it is not known */
int type_encoding(const struct type *type);    /* a DW_ATE_* */
bool type_is_signed(const struct type *type);
/* Of a pointer, reference or array. */
struct type type_target(const struct type *type);
/* Whether its bare name begins so. */
bool type_is(const struct type *type, const char *prefix);

/* Appends its name as a cast would have it. */
void type_describe(const struct type *type, struct buffer *out);
