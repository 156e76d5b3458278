/* Prints the report of `check` or `merge`, and writes its files for CI. */
#pragma once

#include "cluster/shard_result.h"

struct report_outputs {
    bool json;                   /* print that instead of text */
    const char *junit, *summary; /* paths, or NULL */
};

/* Refuses a file that could not be written, before any time is spent. */
bool check_output_prepare(const struct report_outputs *outputs, struct error *err);

/* `shard` is NULL, unless the report is of one shard, whose JSON is for `merge` to read. */
bool check_output(const struct check_report *report, const struct searched_shard *shard,
                  const struct report_outputs *outputs, struct error *err);
