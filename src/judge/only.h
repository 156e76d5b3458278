/* What --only asks for: regular expressions, and the tests that failed in JUnit reports. It chooses
 * the failures that count in `check`, and the tests to search in `suite`. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "judge/junit_cases.h"

#include <regex.h>

/* A zeroed one is empty, and leaves nothing out. Any number of threads may read it at once. */
struct only {
    struct buffer patterns;    /* of regex_t pointers */
    struct string_list texts;  /* of those patterns, since each may be a test's name as it is */
    struct junit_cases failed; /* those that failed */
    regex_t *progress, *blame; /* for lines of output */
};

/* Takes a regular expression, or the path of a JUnit report. */
bool only_add(struct only *only, const char *text, struct error *err);
void only_free(struct only *only);

static inline bool only_is_given(const struct only *only) {
    return only && (only->patterns.size || only->failed.count);
}

/* Whether a failing run that prints this line is wanted. A runner's word that a test has started or
 * passed does not count. */
bool only_matches_line(const struct only *only, const char *line);

/* A test as its runner names it. The group may be empty. */
struct named_test {
    const char *group, *name;
};

/* Sets chosen[i] for each wanted test, and adds to `unknown` the name of each failed case that is
 * none of them. `unknown` may be NULL. */
void only_choose_tests(const struct only *only, const struct named_test *tests, size_t count,
                       bool *chosen, struct string_list *unknown);
