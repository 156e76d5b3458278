/* What is known of test runners: how each says that it ran nothing, and how it is made to run.
 *
 * Patterns are extended regular expressions. One for a command is matched against its words with a
 * space between each two, of which the first has no directory and none has a space in it. One for
 * output is matched against each line, without its colours. */
#pragma once

#include "base/text.h"

/* A member that is NULL or 0 does not apply to the runner. */
struct test_runner {
    const char *name;
    const char *command; /* if there is none, it is a library that any program may have */
    const char *worker;  /* it has run nothing unless it has started such a command */

    /* Output, of which a line is tried against each in turn. */
    const char *cached; /* an earlier result is given for some test */
    const char *none;   /* some part has no test to run, though another part may */
    const char *ran;    /* a test ran, or something failed; this may match a command too */
    bool wraps;         /* each line is matched with the one before it, and a space between */

    int empty_status;  /* how it may exit for want of tests, besides with 0 */
    bool status_tells; /* it exits so for no other reason */
    bool launches;     /* what it starts is not a part of it, and may be a test */
    bool as_command;   /* its word counts only if it is the run's own command */
    const char *advice;

    /* How its cache of results is turned off: a variable that is set to true, or a shell command
     * that comes first. */
    const char *variable, *setup;
    const char *project_files; /* any of which marks a project that uses it, with spaces between */
};

enum { TEST_RUNNER_COUNT = 24 };

extern const struct test_runner test_runners[TEST_RUNNER_COUNT];

/* Commands that are no test. What the first kind starts may be one, and what the second starts is
 * not. */
extern const char test_runners_launchers[], test_runners_builders[];
/* Commands that are tests by their names. */
extern const char test_runners_tests[];

/* A command in the form that patterns are matched against. The caller frees it. */
char *test_runners_spell(const struct string_list *words);
