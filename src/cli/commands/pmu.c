#include "cli/commands/commands.h"
#include "cli/options/arguments.h"
#include "cli/print.h"
#include "cli/session.h"

#include <string.h>

static bool pmu_main(struct session *session UNUSED, const struct arguments *arguments,
                     int *status UNUSED, struct error *err) {
    const char *action = arguments->operands.items[0];
    if (strcmp(action, "status") != 0) {
        error_set(err, "there is no `pmu %s`: Rewind needs no performance counters", action);
        return error_hint(err, "`rewind pmu status` says why");
    }
    if (arguments_has(arguments, "json"))
        print_json(json_pack("{s:b}", "needed", false));
    else
        puts("Rewind needs no performance counters, so there is nothing to set up.\n"
             "The translator counts instructions itself, and under KVM time passes by steps.");
    return true;
}

static const struct option_group options = {
    "Options",
    (const struct option[]){OPTION_JSON, {0}},
};

const struct command pmu_command = {
    .name = "pmu",
    .summary = "Say that no performance counters are needed",
    .description = "Says that there is nothing to set up. Other recorders need the CPU's "
                   "performance counters, and scripts written for them ask whether those are "
                   "ready. Neither of Rewind's engines uses them.",
    .examples = "rewind pmu status",
    .more_operands = "status",
    .groups = {&options},
    .main = pmu_main,
};
