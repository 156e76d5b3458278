#include "cluster/merge.h"
#include "cli/commands/commands.h"
#include "cli/common/report_output.h"
#include "cli/exit_status.h"
#include "cli/options/arguments.h"
#include "cli/print.h"
#include "cluster/suite_merge.h"

static bool merge_main(struct session *session UNUSED, const struct arguments *arguments,
                       int *status, struct error *err) {
    AUTO_SHARD_SET struct shard_set set = {.warn = print_note};
    for (size_t i = 0; i < arguments->operands.count; i++) {
        AUTO_SHARD_RESULT struct shard_result result;
        if (!shard_result_read(&result, arguments->operands.items[i], err) ||
            !shard_set_add(&set, &result, err))
            return false;
    }
    if (!set.count)
        return error_set(
            err, "there is nothing to merge: every shard was stopped before it finished a run");
    AUTO_REPORT_REQUEST struct report_request request = report_request_read(arguments);
    if (!report_output_prepare(&request, err))
        return false;
    if (shard_set_first(&set)->suite) {
        AUTO_SUITE_REPORT struct suite_report report;
        suite_merge(&report, &set);
        *status = exit_status_of_suite(&report);
        return report_output_suite(&report, NULL, &request, err);
    }
    AUTO_CHECK_REPORT struct check_report report;
    merge_shards(&report, &set);
    *status = exit_status_of_check(&report);
    return report_output(&report, NULL, &request, err);
}

const struct command merge_command = {
    .name = "merge",
    .summary = "Combine the results of a search's shards into one report",
    .description =
        "Combines a search that was split over several machines. Each FILE is what one `rewind "
        "check` or `rewind suite` printed with --shard I/N --json. The report groups the failures "
        "and adds up the counts. "
        "The runs themselves do not have to be on this machine.\nThe exit status is 1 if any shard "
        "found a failure or a flaky test. Otherwise it is 124 if a shard is missing or was "
        "stopped, 2 if the command or a test always "
        "fails or no test ran, and 0 if every run passed.",
    .examples = "rewind merge shard-*.json\n"
                "rewind merge shards/*.json --junit rewind.xml --summary rewind.md",
    .more_operands = "FILE...",
    .groups = {&merged_report_options},
    .main = merge_main,
};
