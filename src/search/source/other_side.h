/* Finds the other side of a race in a run's history: what another thread did during a hold, to the
 * data that the held thread used just before or just after. */
#pragma once

#include "search/source/history.h"

enum { OTHER_SIDE_MOST_HOLDS = 4 };

struct other_side {
    uint64_t hold_step; /* of the hold's first event */
    uint32_t tid;       /* or 0 if no other thread ran any of the program */
    uint64_t step;      /* the last before the access */
    uint64_t position;  /* as in engine_access */
    bool writes;
    bool conflicts; /* or else it is only the last thing that the user's code did meanwhile */
};

/* Appends one for each hold of a thread that had been in the language's code. */
void other_sides_find(struct buffer *out, const struct history *history);
