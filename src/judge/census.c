#include "judge/census.h"

#include <stdlib.h>

void census_add_sighting(struct census *census, const struct sighting *sighting,
                         const struct census_count *count) {
    size_t before = census->seen.sighting_count;
    struct sighting *all =
        findings_sight(&census->seen, sighting->kind, sighting->suite, sighting->name);
    census->counts = memory_grow(census->counts, &census->count_capacity,
                                 census->seen.sighting_count, sizeof *census->counts);
    struct census_count *total = &census->counts[all - census->seen.sightings];
    if (census->seen.sighting_count > before)
        *total = (struct census_count){0};
    if (sighting->failure && total->failures == 0) {
        total->first_failure = count->first_failure;
        sighting_fail(all, sighting->failure);
    }
    total->runs += count->runs;
    total->failures += count->failures;
    all->satisfied |= sighting->satisfied;
}

void census_add_group(struct census *census, const struct census_group *group) {
    uint64_t *number = tally_at(&census->by_key, group->key);
    if (*number) {
        census->groups[*number - 1].count += group->count;
        return;
    }
    *number = ++census->group_count;
    census->groups = memory_grow(census->groups, &census->group_capacity, census->group_count,
                                 sizeof *census->groups);
    struct census_group *added = &census->groups[*number - 1];
    *added = *group;
    added->property = group->property ? memory_copy_string(group->property) : NULL;
    added->title = memory_copy_string(group->title);
}

uint64_t census_key(const struct verdict *verdict) {
    uint64_t outcome = tally_key(verdict->outcome.kind, (uint64_t)verdict->outcome.code);
    return tally_key(tally_key(verdict->signature, verdict->variant), outcome);
}

void census_add(struct census *census, const struct digest *run, const struct verdict *verdict) {
    char *property = verdict->finding ? (char *)verdict->finding->property : NULL;
    census_add_group(census,
                     &(struct census_group){census_key(verdict), verdict->outcome, verdict->passed,
                                            property, verdict->title, 1, *run});
    for (size_t i = 0; i < verdict->findings.sighting_count; i++) {
        const struct sighting *sighting = &verdict->findings.sightings[i];
        census_add_sighting(census, sighting,
                            &(struct census_count){1, sighting->failure != NULL, *run});
    }
}

bool census_names(const struct census *census, const struct digest *run) {
    for (size_t i = 0; i < census->group_count; i++)
        if (digest_equal(&census->groups[i].first, run))
            return true;
    for (size_t i = 0; i < census->seen.sighting_count; i++)
        if (census->counts[i].failures && digest_equal(&census->counts[i].first_failure, run))
            return true;
    return false;
}

void census_free(struct census *census) {
    for (size_t i = 0; i < census->group_count; i++) {
        free(census->groups[i].property);
        free(census->groups[i].title);
    }
    free(census->groups);
    tally_free(&census->by_key);
    findings_free(&census->seen);
    free(census->counts);
    *census = (struct census){0};
}
