/* Finds the code of a window that has a language. A runtime loads that as it goes, so it is looked
 * for among the places that a run has come to. */
#pragma once

#include "regression/code.h"
#include "search/source/history.h"

/* A zeroed one has not been seen yet. */
struct tracked_code {
    char *function;       /* its name now */
    unsigned line;        /* from which distances count */
    struct u64_map lines; /* those that read as the window's, as window_find_lines() gives them */
    bool has_looked;      /* at its file */
    bool is_distinct;     /* only one line of that reads so */
    bool is_gone;         /* that has neither the line nor the function's name */
};

/* Learns what it can from the history, and fills in the match and the place of *out. `symbols` are
 * the unperturbed run's. */
void tracked_code_find(struct tracked_code *code, struct window_code *out,
                       const struct window *window, const struct history *history,
                       struct symbols *symbols);

/* Gives each of the history's sites in that code one more than its distance in lines. */
void tracked_code_list_sites(struct u64_map *out, const struct tracked_code *code,
                             const struct window *window, const struct history *history);

void tracked_code_free(struct tracked_code *code);
