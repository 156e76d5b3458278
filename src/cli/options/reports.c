#include "cli/options/reports.h"

#include "cli/options/inputs.h"

struct report_outputs reports_read_outputs(const struct arguments *arguments) {
    return (struct report_outputs){
        .json = arguments_has(arguments, "json"),
        .junit = arguments_value(arguments, "junit"),
        .summary = arguments_value(arguments, "summary"),
    };
}

struct shard_spellings reports_read_spellings(const struct arguments *arguments) {
    return (struct shard_spellings){
        .schedules = arguments_value(arguments, "schedules"),
        .from_log = arguments_value(arguments, "from-log"),
        .from_phase = arguments_value(arguments, "from-phase"),
        .schedule_from = arguments_value(arguments, "schedule-from"),
        .strategy = arguments_value(arguments, "strategy"),
    };
}

bool reports_make(struct check_report *out, const struct run_context *context,
                  const struct search_result *result, const struct arguments *arguments,
                  struct error *err) {
    AUTO_FREE struct recipe_option *inputs = memory_new(arguments->option_count, sizeof *inputs);
    struct check_report_options options = {
        .counted = arguments_has(arguments, "all"),
        .with_stacks = arguments_has(arguments, "where"),
        .inputs = {inputs, .command = &arguments->operands},
    };
    for (size_t i = 0; i < arguments->option_count; i++) {
        const struct given_option *given = &arguments->options[i];
        for (const struct option *input = input_options.options; input->name; input++)
            if (input == given->option)
                inputs[options.inputs.option_count++] =
                    (struct recipe_option){input->name, input->value ? given->value : NULL};
    }
    return check_report_make(out, context, result, &options, err);
}
