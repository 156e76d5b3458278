#include "cli/check_files.h"
#include "cli/merge_report.h"

static bool merge_main(struct session *session UNUSED, const struct arguments *arguments,
                       int *status, struct error *err) {
    AUTO_SHARD_SET struct shard_set set = {0};
    for (size_t i = 0; i < arguments->operands.count; i++) {
        AUTO_SHARD_RESULT struct shard_result result;
        if (!shard_result_read(&result, arguments->operands.items[i], err) ||
            !shard_set_add(&set, &result, err))
            return false;
    }
    if (!set.count)
        return error_set(err, "there is nothing to merge: no shard got as far as a run");
    return check_files_prepare(arguments, err) && merge_report(&set, arguments, status, err);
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
