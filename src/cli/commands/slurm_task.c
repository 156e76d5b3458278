#include "cli/commands/commands.h"
#include "cli/common/live_search.h"
#include "cli/common/live_suite.h"
#include "cli/options/execution.h"
#include "cluster/exchange.h"

static bool search_command(struct session *session, const struct search_request *request,
                           const char *directory, struct error *err) {
    AUTO_LIVE_SEARCH struct live_search search = {request, .quiet = true};
    AUTO_CHECK_REPORT struct check_report report = {0};
    struct searched_shard shard = {&report, &search.config, &search.result.unperturbed.record,
                                   request->spellings};
    session->context.keyframe_interval_ns = 0;
    return live_search_run(&search, session, err) &&
           live_search_report(&report, &search, session, err) &&
           live_search_keep(&search, &report, session, err) &&
           shard_result_send(&shard, directory, session->store, err);
}

static bool search_suite(struct session *session, const struct search_request *request,
                         const char *directory, struct error *err) {
    AUTO_LIVE_SUITE struct live_suite suite = {request, session, .quiet = true};
    if (!live_suite_run(&suite, err))
        return false;
    struct suite_shard shard = live_suite_shard(&suite);
    return suite_shard_send(&shard, directory, session->store, err);
}

static bool slurm_task_main(struct session *session, const struct arguments *arguments,
                            int *status UNUSED, struct error *err) {
    const char *directory = arguments_value(arguments, "exchange");
    const char *root_name = arguments_value(arguments, "root-name") ?: "";
    AUTO_SEARCH_REQUEST struct search_request request = {.scope.is_for_suite =
                                                             arguments_has(arguments, "suite")};
    if (!search_request_read(&request, arguments, directory, err))
        return false;
    if (!directory || !request.scope.run || !request.cluster.shard.count) {
        error_set(err, "a task needs --exchange, --run and --shard");
        return error_hint(err, "`rewind check --on slurm` starts the tasks");
    }
    if (!session_open_store(session, STORE_WRITE, err) ||
        !exchange_receive(directory, session->store, request.scope.run, root_name, err))
        return false;
    return request.scope.is_for_suite ? search_suite(session, &request, directory, err)
                                      : search_command(session, &request, directory, err);
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"exchange", "DIR",
         .help = "Read the run from this shared directory, and write the result there."},
        {"root-name", "PATH",
         .help =
             "Record PATH as the place where the caller has the run's root. Without this, a run on "
             "the host's own files is treated as imported, and gets none of this machine's files."},
        {"suite", .help = "Search as `rewind suite` does, and not as `rewind check`."},
        {0},
    },
};

const struct command slurm_task_command = {
    .name = "slurm-task",
    .summary = "Run one shard on a node (started by --on slurm)",
    .description =
        "You do not run this yourself: Slurm starts it on each node for `rewind check --on slurm` "
        "or `rewind suite --on slurm`. "
        "It takes a run from the shared directory, searches one shard around it, and leaves the "
        "result and the runs that it names in that directory. The exit status is 0 whatever it "
        "finds.",
    .examples = "rewind slurm-task --exchange /shared/rewind-a1B2c3 --run 3fa1c0de --shard 2/8",
    .groups = {&options, &shard_options, &budget_options, &scope_options, &property_options,
               &report_options, &input_options, &execution_options},
    .executes = true,
    .main = slurm_task_main,
};
