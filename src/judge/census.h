/* The verdicts of many runs, with those that are alike counted together. */
#pragma once

#include "judge/verdict.h"

struct census_group {
    uint64_t signature;
    struct outcome outcome;
    bool passed;
    char *title;
    uint64_t count;
    struct digest first; /* the run's id */
};

/* Groups are in order of their first runs. A zeroed one is empty. */
struct census {
    struct census_group *groups;
    size_t group_count, group_capacity;
    struct tally by_signature; /* one more than the index */
};

void census_add(struct census *census, const struct digest *run, const struct verdict *verdict);
void census_free(struct census *census);
