/* What a search's report needs from the command line. All of it borrows from the arguments. */
#pragma once

#include "cli/check_output.h"
#include "cli/options/arguments.h"
#include "cluster/shard_result.h"

#define OPTIONS_OF_REPORT_FILES                                                                    \
    {"junit", "FILE", "Also write the result as JUnit XML.", 0}, {                                 \
        "summary", "FILE", "Also write the report as Markdown.", 0                                 \
    }

struct report_outputs reports_read_outputs(const struct arguments *arguments);
struct shard_spellings reports_read_spellings(const struct arguments *arguments);

/* check_report_make(), with the options that the arguments give. */
bool reports_make(struct check_report *out, const struct run_context *context,
                  const struct search_result *result, const struct arguments *arguments,
                  struct error *err);
