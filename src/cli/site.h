/* Where in its source a thread of a stored run is. */
#pragma once

#include "debug/stack/stack.h"

/* A zeroed one is nowhere. */
struct site {
    char *file;                /* of the program's own code, or a script; or NULL */
    unsigned line;             /* or 0 */
    char *function;            /* or NULL */
    uint64_t address;          /* in that frame, or 0 */
    char *text;                /* "take at pool.c:34, in read", safe to print; or NULL */
    struct string_list frames; /* a line for each, innermost first */
};

/* Finds many sites with few machines, if they are asked for in the order of the run. */
struct site_finder {
    const struct run_context *context;
    const struct run_record *record;
    struct symbols *symbols;
    struct view view;
};

#define AUTO_SITE_FINDER CLEANUP(site_finder_free)

/* A report is still worth having without its lines, so this cannot fail: it leaves out what it
 * cannot find. *finder starts with only its context and record. The caller releases *out. */
void site_find(struct site *out, struct site_finder *finder, struct position position,
               uint32_t tid);
void site_finder_free(struct site_finder *finder);
void site_free(struct site *site);
