#include "search/coverage.h"

static enum omission omission_of(enum cause cause, const struct cause_limits *asked,
                                 unsigned features, const struct machine *machine) {
    const struct cause_type *type = cause_type(cause);
    struct error ignored;
    if (type->needs_suite)
        return OMISSION_NEEDS_SUITE;
    if (!asked->listed[cause])
        return asked->extra[cause] ? OMISSION_NO_TURN : OMISSION_NOT_ASKED;
    /* A cause that is asked for by name is tried in any case, if there is a way to. */
    if (!(type->acts_on & features) && (asked->is_default || cause == CAUSE_SCHEDULE))
        return OMISSION_NOT_FELT;
    if (asked->is_default && type->check_guest && !type->check_guest(machine, &ignored))
        return OMISSION_OLD_KERNEL;
    return OMISSION_NO_TURN;
}

struct cause_limits coverage_choose_causes(struct search_coverage *coverage,
                                           const struct cause_limits *asked, unsigned features,
                                           const struct machine *machine) {
    struct cause_limits chosen = *asked;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        coverage->omissions[cause] = omission_of(cause, asked, features, machine);
        chosen.listed[cause] &=
            !asked->is_default || coverage->omissions[cause] == OMISSION_NO_TURN;
    }
    return chosen;
}
