#include "judge/census.h"

#include <stdlib.h>

void census_add(struct census *census, const struct digest *run, const struct verdict *verdict) {
    uint64_t outcome = tally_key(verdict->outcome.kind, (uint64_t)verdict->outcome.code);
    uint64_t *number = tally_at(&census->by_signature, tally_key(verdict->signature, outcome));
    if (!*number) {
        *number = ++census->group_count;
        census->groups = memory_grow(census->groups, &census->group_capacity, census->group_count,
                                     sizeof *census->groups);
        census->groups[*number - 1] =
            (struct census_group){verdict->signature, verdict->outcome, verdict->passed,
                                  memory_copy_string(verdict->title), .first = *run};
    }
    census->groups[*number - 1].count++;
}

void census_free(struct census *census) {
    for (size_t i = 0; i < census->group_count; i++)
        free(census->groups[i].title);
    free(census->groups);
    tally_free(&census->by_signature);
    *census = (struct census){0};
}
