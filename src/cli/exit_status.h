/* The exit status with which a command passes on how a run or a search ended. */
#pragma once

#include "report/check/check_report.h"
#include "trace/outcome.h"

/* As a shell would report the command. */
int exit_status_of_outcome(struct outcome outcome);
int exit_status_of_check(const struct check_report *report);
