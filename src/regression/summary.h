/* Puts the result of a retest into the report of its search. */
#pragma once

#include "regression/retest.h"
#include "report/check/check_report.h"

/* Sets the report's `against`, and leads its headline with the verdict. If that is not a pass, the
 * report has a failure. */
void retest_summarize(struct check_report *report, const struct retest *retest,
                      const struct search_result *result);
