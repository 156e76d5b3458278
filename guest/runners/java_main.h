/* A Java class with a plain main() that is named like a test. It is a group of one test, which
 * passes if the JVM exits with 0. */
#pragma once

#include "launch.h"

/* The name of the class that the JVM is to run, or NULL unless there is one and it is named so. */
const char *java_main_find_test(const struct launch *launch);
/* Runs the JVM, whose agent has been given that name, and exits as it did. */
_Noreturn void java_main_run(const struct launch *launch, const char *test);
