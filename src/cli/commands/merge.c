#include "cluster/merge.h"
#include "cli/exit_status.h"
#include "cli/options/reports.h"
#include "cli/print.h"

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
        return error_set(err, "there is nothing to merge: no shard got as far as a run");
    struct report_outputs outputs = reports_read_outputs(arguments);
    if (!check_output_prepare(&outputs, err))
        return false;
    AUTO_CHECK_REPORT struct check_report report;
    merge_shards(&report, &set);
    *status = exit_status_of_check(&report);
    return check_output(&report, NULL, &outputs, err);
}

static const struct option_group options = {
    "Options",
    (const struct option[]){OPTION_JSON, OPTIONS_OF_REPORT_FILES, {0}},
};

const struct command merge_command = {
    .name = "merge",
    .summary = "Join the results of a search's shards into one report",
    .description =
        "Takes what each `rewind check --shard I/N --json` printed, and makes one "
        "report, with failures grouped and counts summed. It needs none of the runs. "
        "Exits 1 if any shard found a failure, or else 124 if one is missing or was "
        "stopped, 2 if every run failed alike or no test ran, and 0 if every run passed.",
    .examples = "rewind merge shard-*.json\n"
                "rewind merge shards/*.json --junit rewind.xml --summary rewind.md",
    .more_operands = "FILE...",
    .groups = {&options},
    .main = merge_main,
};
