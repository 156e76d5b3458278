/* The exit status with which a command passes on how a run or a search ended. */
#pragma once

#include "report/check/check_report.h"
#include "report/suite/suite_report.h"
#include "trace/outcome.h"

enum {
    EXIT_DIFFERENT = 1,
    EXIT_ALL_FAILED = 2,
    EXIT_HUNG = 124,
    EXIT_REFUSED = 125,
    EXIT_SIGNALED = 128, /* plus the signal */
};

/* As a shell would report the command. */
int exit_status_of_outcome(struct outcome outcome);
int exit_status_of_check(const struct check_report *report);
int exit_status_of_suite(const struct suite_report *report);
