#include "cli/check_search.h"
#include "cli/options/check_scope.h"
#include "cli/options/inputs.h"
#include "cli/options/properties.h"
#include "cli/options/reports.h"
#include "cluster/exchange.h"

static bool slurm_task_main(struct session *session, const struct arguments *arguments,
                            int *status UNUSED, struct error *err) {
    const char *folder = arguments_value(arguments, "exchange");
    const char *run = arguments_value(arguments, "run");
    AUTO_CHECK struct check check = {.quiet = true};
    AUTO_CHECK_REPORT struct check_report report = {0};
    struct searched_shard shard = {&report, &check.config, &check.result.unperturbed.record,
                                   reports_read_spellings(arguments)};
    if (!folder || !run || !arguments_has(arguments, "shard")) {
        error_set(err, "a task needs --exchange, --run and --shard");
        return error_hint(err, "`rewind check --on slurm` starts the tasks");
    }
    session->context.keyframe_interval_ns = 0;
    return session_open_store(session, STORE_WRITE, err) &&
           exchange_receive(folder, session->store, run,
                            arguments_value(arguments, "root-name") ?: "", err) &&
           check_prepare(&check, session, arguments, err) && check_search(&check, session, err) &&
           reports_make(&report, &session->context, &check.result, arguments, err) &&
           shard_result_send(&shard, folder, session->store, err);
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"exchange", "DIR", "Where the run to search around is, and where the result goes.", 0},
        {"root-name", "PATH",
         "Where the caller has the run's root. Without it, a run on a host's own files gets none "
         "of this machine's, as if it were imported.",
         0},
        {0},
    },
};

const struct command slurm_task_command = {
    .name = "slurm-task",
    .summary = "Run one shard on a node, for check --on slurm",
    .description = "For Slurm to start. Takes a run from the folder that `rewind check --on slurm` "
                   "made, searches one shard around it, and leaves the result and the runs that "
                   "it names there. Exits 0 whatever it finds.",
    .examples = "rewind slurm-task --exchange /shared/rewind-a1B2c3 --run 3fa1c0de --shard 2/8",
    .groups = {&options, &search_options, &scope_options, &property_options, &input_options,
               &execution_options},
    .executes = true,
    .main = slurm_task_main,
};
