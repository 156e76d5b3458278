#include "judge/junit_cases.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* In a map from a case's name to its suite. */
#define SEVERAL_SUITES UINT64_MAX

void junit_cases_add(struct junit_cases *cases, struct junit_case added) {
    cases->items =
        memory_grow(cases->items, &cases->capacity, cases->count + 1, sizeof *cases->items);
    cases->items[cases->count++] = added;
}

void junit_cases_free(struct junit_cases *cases) {
    for (size_t i = 0; i < cases->count; i++) {
        free(cases->items[i].suite);
        free(cases->items[i].class_name);
        free(cases->items[i].name);
        free(cases->items[i].failure);
    }
    free(cases->items);
    *cases = (struct junit_cases){0};
}

static uint64_t add_to_key(uint64_t key, const char *text) {
    return hash_bytes(key, text, strlen(text) + 1);
}

static uint64_t key_of_name(const struct junit_case *test) {
    return add_to_key(add_to_key(0, test->class_name), test->name);
}

static void note_suites(struct u64_map *suites, const struct junit_cases *cases) {
    for (size_t i = 0; i < cases->count; i++) {
        uint64_t own = add_to_key(0, cases->items[i].suite);
        uint64_t *suite = u64_map_at(suites, key_of_name(&cases->items[i]));
        *suite = !*suite || *suite == own ? own : SEVERAL_SUITES;
    }
}

/* What goes before the case's name. The caller frees it. */
static char *name_group(const struct junit_case *test, bool with_suite) {
    const char *class_name = strcmp(test->class_name, test->name) == 0 ? "" : test->class_name;
    if (!with_suite || !*test->suite)
        return memory_copy_string(class_name);
    return memory_format("%s%s%s", test->suite, *class_name ? "/" : "", class_name);
}

/* Cases that nothing tells apart may come in any order, so it is their failures that are counted.
 */
static void add_failure(struct findings *findings, struct observation *observation,
                        const char *line, struct u64_map *failures) {
    uint64_t key = observation_key(observation);
    uint64_t count = ++*u64_map_at(failures, key);
    AUTO_FREE char *times = count > 1 ? memory_format(" %" PRIu64 " times", count) : NULL;
    observation_fail(observation, *line ? line : "failed");
    findings_add(findings, FINDING_TEST, times ? hash_number(key, count) : key, NULL,
                 "the test %s%s%s fails%s%s%s", observation->suite, *observation->suite ? "." : "",
                 observation->name, times ?: "", *line ? ": " : "", line);
}

void junit_cases_judge(const struct junit_cases *cases, const struct junit_cases *reference,
                       struct findings *findings) {
    AUTO_U64_MAP struct u64_map suites = {0};
    AUTO_U64_MAP struct u64_map reference_suites = {0};
    AUTO_U64_MAP struct u64_map failures = {0};
    note_suites(&suites, cases);
    note_suites(&reference_suites, reference);
    for (size_t i = 0; i < cases->count; i++) {
        const struct junit_case *test = &cases->items[i];
        uint64_t key = key_of_name(test);
        if (test->skipped)
            continue;
        AUTO_FREE char *group =
            name_group(test, u64_map_get(&suites, key) == SEVERAL_SUITES ||
                                 u64_map_get(&reference_suites, key) == SEVERAL_SUITES);
        struct observation *observation =
            findings_observe(findings, OBSERVATION_TEST_CASE, group, test->name);
        if (test->failure)
            add_failure(findings, observation, test->failure, &failures);
    }
}

char *junit_cases_name_extra(const struct junit_cases *more, const struct junit_cases *fewer) {
    AUTO_U64_MAP struct u64_map unmatched = {0};
    for (size_t i = 0; i < fewer->count; i++)
        ++*u64_map_at(&unmatched, key_of_name(&fewer->items[i]));
    const struct junit_case *test = more->items;
    while ((*u64_map_at(&unmatched, key_of_name(test)))-- > 0)
        test++;
    AUTO_FREE char *group = name_group(test, false);
    return memory_format("%s%s%s", group, *group ? "." : "", test->name);
}

bool junit_cases_any_ran(const struct junit_cases *cases) {
    for (size_t i = 0; i < cases->count; i++)
        if (!cases->items[i].skipped)
            return true;
    return false;
}
