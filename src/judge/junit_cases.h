/* Collects the test cases of a run's JUnit reports, with their results. */
#pragma once

#include "judge/findings.h"

/* Its texts are the guest's bytes. */
struct junit_case {
    char *suite; /* the names of the <testsuite> elements around it */
    char *class_name, *name;
    char *failure; /* a line about it, which may be empty; or NULL if it did not fail */
    bool skipped;
};

/* A zeroed list is empty. */
struct junit_cases {
    struct junit_case *items;
    size_t count, capacity;
};

#define AUTO_JUNIT_CASES CLEANUP(junit_cases_free)

/* Takes over the texts. */
void junit_cases_add(struct junit_cases *cases, struct junit_case added);
void junit_cases_free(struct junit_cases *cases);

/* Each case that was not skipped becomes an observation, and each that failed a finding. A case
 * goes by its class and name, and by its suite too if that alone tells it from another here or in
 * `reference`. The order of the cases makes no difference to what is found. */
void junit_cases_judge(const struct junit_cases *cases, const struct junit_cases *reference,
                       struct findings *findings);

/* The name of a case that the longer list has and the other lacks. The caller frees it. */
char *junit_cases_name_extra(const struct junit_cases *more, const struct junit_cases *fewer);
bool junit_cases_any_ran(const struct junit_cases *cases);
