/* The verdicts of many runs, with those that are alike counted together. */
#pragma once

#include "judge/verdict.h"

struct census_group {
    uint64_t key; /* census_key() of each of its runs */
    struct outcome outcome;
    bool passed;
    char *property; /* as a finding has it, or NULL if it is only the outcome */
    char *title;
    uint64_t count;
    struct digest first; /* the run's id */
};

/* In how many runs a `sometimes` was reached or a test case ran. */
struct census_count {
    uint64_t runs, failures;
    struct digest first_failure;
};

/* Groups are in order of their first runs. A zeroed one is empty. */
struct census {
    struct census_group *groups;
    size_t group_count, group_capacity;
    struct tally by_key; /* one more than the index */
    /* Its sightings are those of all runs, and each has the count with the same index. */
    struct findings seen;
    struct census_count *counts;
    size_t count_capacity;
};

/* The same for runs that are counted together, on any machine. */
uint64_t census_key(const struct verdict *verdict);

void census_add(struct census *census, const struct digest *run, const struct verdict *verdict);
/* These two add runs that were counted elsewhere, and copy what they keep. */
void census_add_group(struct census *census, const struct census_group *group);
void census_add_sighting(struct census *census, const struct sighting *sighting,
                         const struct census_count *count);
/* Whether it holds this id, which a report may then print. */
bool census_names(const struct census *census, const struct digest *run);
void census_free(struct census *census);
