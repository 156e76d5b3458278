#include "cli/commands/commands.h"
#include "cli/common/live_suite.h"
#include "cli/common/report_output.h"
#include "cli/exit_status.h"
#include "cli/options/execution.h"

static const struct option_group suite_budget_options = {
    "What to search, and for how long",
    (const struct option[]){
        {"budget", "TIME", .copies = COPY_TO_TASKS,
         .help = "Keep searching for this much real time in all, such as 10m. Without it, each "
                 "test gets a number of runs that depends on what it does and what it costs."},
        {"vary", "LIST", .copies = COPY_TO_TASKS,
         .help = "Choose which causes of flakiness to try, as in --vary order,clock. The causes "
                 "are " CAUSE_NAMES ". Default: all, which is every cause except disk."},
        {"schedules", "N", .copies = COPY_TO_TASKS,
         .help = "Make at most N trials of each test by itself, besides the runs that it shares "
                 "with other tests."},
        OPTION_JOBS,
        OPTION_NO_NARROW,
        OPTION_SEARCH_SEED,
        {0},
    },
};

static const struct operand suite_operand = {
    .place = OPERAND_AFTER_DASHES,
    .usage = "-- COMMAND [ARGUMENT...]",
    .missing = "the command that runs your tests, after --",
};

static bool suite_main(struct session *session, const struct arguments *arguments, int *status,
                       struct error *err) {
    AUTO_SEARCH_REQUEST struct search_request request = {.scope.is_for_suite = true};
    if (!search_request_read(&request, arguments, NULL, err))
        return false;
    AUTO_LIVE_SUITE struct live_suite suite = {&request, session, .quiet = request.report.json};
    if (!report_output_prepare(&request.report, err) || !live_suite_run(&suite, err))
        return false;
    *status = exit_status_of_suite(&suite.report);
    return report_output_suite(&suite.report, &request.report, err);
}

const struct command suite_command = {
    .name = "suite",
    .summary = "Find which tests of a suite are flaky, and why",
    .description =
        "Runs your tests once, and then runs each of them again from a snapshot, with whatever "
        "could "
        "matter to it varied: the order of the tests, the schedule of its threads, random seeds, "
        "the date, and more. For each flaky test it prints the cause, the failing assertion and a "
        "run that replays the failure. Your project needs no change.\nThe exit status is 0 if "
        "every test passed, 1 if any is flaky, and 2 if none is flaky but a test always fails, the "
        "command fails or no test ran.",
    .examples = "rewind suite -- pytest tests/\n"
                "rewind suite --budget 10m --junit flaky.xml -- go test ./...\n"
                "rewind suite --vary order -- make test",
    .operand = &suite_operand,
    .groups = {&suite_budget_options, &report_options, &input_options, &execution_options},
    .executes = true,
    .main = suite_main,
};
