#include "cli/exit_status.h"

#include <signal.h>

int exit_status_of_outcome(struct outcome outcome) {
    switch (outcome.kind) {
    case OUTCOME_EXITED:
        return outcome.code;
    case OUTCOME_SIGNALED:
        return EXIT_SIGNALED + outcome.code;
    case OUTCOME_DEADLOCK:
    case OUTCOME_TIMEOUT:
        return EXIT_HUNG;
    case OUTCOME_OUT_OF_MEMORY:
        return EXIT_SIGNALED + SIGKILL; /* which is what Linux would have sent */
    default:
        return EXIT_REFUSED;
    }
}

int exit_status_of_check(const struct check_report *report) {
    if (report->found)
        return EXIT_DIFFERENT;
    if (report->stopped)
        return EXIT_HUNG;
    return report->failure ? EXIT_ALL_FAILED : 0;
}

int exit_status_of_suite(const struct suite_report *report) {
    if (suite_report_count(report, VERDICT_FLAKY))
        return EXIT_DIFFERENT;
    if (report->end == SUITE_STOPPED)
        return EXIT_HUNG;
    return suite_report_is_clean(report) ? 0 : EXIT_ALL_FAILED;
}
