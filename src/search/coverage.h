/* What a search tried and what it left out, which is what its finding nothing is worth. */
#pragma once

#include "search/rotation.h"

/* Why a cause would get no trial. */
enum omission {
    OMISSION_NO_TURN,     /* it was to be varied, but the search ended first */
    OMISSION_NOT_ASKED,   /* the options leave it out */
    OMISSION_NOT_FELT,    /* the unperturbed run did nothing that it acts on */
    OMISSION_OLD_KERNEL,  /* the run brought a kernel that cannot be trusted with it */
    OMISSION_NEEDS_SUITE, /* as in cause_type */
    OMISSION_COUNT,
};

struct search_coverage {
    uint64_t trials[CAUSE_COUNT];         /* each under its first cause */
    uint64_t combined;                    /* how many of them varied other causes too */
    enum omission omissions[CAUSE_COUNT]; /* of those that have had no trial */
    /* Those that the survey saw in the unperturbed run, and how many had a trial of their own. */
    uint64_t races, reversed_races;
    bool is_sampled; /* the survey saw only a part of the run's accesses */
};

/* Gives the limits with only the causes that are to be varied, and fills in the omissions.
 * `features` are the unperturbed run's, and `machine` has just made it. */
struct cause_limits coverage_choose_causes(struct search_coverage *coverage,
                                           const struct cause_limits *asked, unsigned features,
                                           const struct machine *machine);
