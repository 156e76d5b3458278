#include "judge/census.h"

#include <stdlib.h>

static void count_sighting(struct census *census, const struct digest *run,
                           const struct sighting *sighting) {
    size_t before = census->seen.sighting_count;
    struct sighting *all =
        findings_sight(&census->seen, sighting->kind, sighting->suite, sighting->name);
    census->counts = memory_grow(census->counts, &census->count_capacity,
                                 census->seen.sighting_count, sizeof *census->counts);
    struct census_count *count = &census->counts[all - census->seen.sightings];
    if (census->seen.sighting_count > before)
        *count = (struct census_count){0};
    count->runs++;
    all->satisfied |= sighting->satisfied;
    if (sighting->failure && count->failures++ == 0) {
        count->first_failure = *run;
        sighting_fail(all, sighting->failure);
    }
}

void census_add(struct census *census, const struct digest *run, const struct verdict *verdict) {
    uint64_t outcome = tally_key(verdict->outcome.kind, (uint64_t)verdict->outcome.code);
    uint64_t key = tally_key(tally_key(verdict->signature, verdict->variant), outcome);
    uint64_t *number = tally_at(&census->by_signature, key);
    if (!*number) {
        *number = ++census->group_count;
        census->groups = memory_grow(census->groups, &census->group_capacity, census->group_count,
                                     sizeof *census->groups);
        census->groups[*number - 1] =
            (struct census_group){verdict->signature,
                                  verdict->outcome,
                                  verdict->passed,
                                  verdict->finding ? verdict->finding->property : NULL,
                                  memory_copy_string(verdict->title),
                                  .first = *run};
    }
    census->groups[*number - 1].count++;
    for (size_t i = 0; i < verdict->findings.sighting_count; i++)
        count_sighting(census, run, &verdict->findings.sightings[i]);
}

void census_free(struct census *census) {
    for (size_t i = 0; i < census->group_count; i++)
        free(census->groups[i].title);
    free(census->groups);
    tally_free(&census->by_signature);
    findings_free(&census->seen);
    free(census->counts);
    *census = (struct census){0};
}
