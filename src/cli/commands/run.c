#include "cli/exit_status.h"
#include "cli/live.h"
#include "cli/options/artifacts.h"
#include "cli/options/inputs.h"
#include "cli/print.h"
#include "report/run/run_report.h"
#include "report/run/summary.h"

#include <errno.h>
#include <string.h>

static bool print_as_json(const struct store *store, const struct run_record *record,
                          struct error *err) {
    AUTO_RUN_REPORT struct run_report run_report;
    if (!run_report_read(&run_report, store, record, err))
        return false;
    json_t *object = summary_json(record);
    json_object_set_new(object, "broken_assertions", json_of_list(&run_report.assertions));
    illegal_add_json(object, &run_report.illegal);
    print_json(object);
    return true;
}

static bool run_main(struct session *session, const struct arguments *arguments, int *status,
                     struct error *err) {
    AUTO_SPEC struct run_spec spec;
    AUTO_LIVE struct live live = {0};
    if (!inputs_make_spec(&spec, session, arguments, err) || !artifacts_prepare(arguments, err) ||
        !live_run(&live, session, arguments, &spec, err))
        return false;

    if (arguments_has(arguments, "json") &&
        !print_as_json(session->store, &live.recording.record, err))
        return false;
    *status = exit_status_of_outcome(live.recording.record.ending.outcome);
    if (!live.out.error || live.out.error == EPIPE)
        return true;
    error_set(err, "cannot write to standard output: %s", strerror(live.out.error));
    return error_hint(err, "the run is whole, and `rewind log last` prints its output");
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"json", NULL, "Print the run as JSON. The command's output goes to standard error.", 0},
        {"stats", NULL, "Print what the engine did, as `name value` lines on standard error.", 0},
        {0},
    },
};

const struct command run_command = {
    .name = "run",
    .summary = "Execute a command in the machine and record it",
    .description = "Executes a command in the virtual machine and records it. The same inputs "
                   "always give the same run. Exits as the command did: 128+N for signal N, 124 "
                   "for a deadlock or timeout, and 125 if Rewind itself failed.",
    .examples = "rewind run --root rootfs/ -- /bin/echo hello\n"
                "rewind run --root image.tar --cwd /src --env CI=1 -- make test\n"
                "rewind run --root image.tar --schedule 7 --seed 3 -- ./flaky_test",
    .operands = OPERANDS_COMMAND,
    .groups = {&input_options, &options, &artifact_options, &execution_options},
    .executes = true,
    .main = run_main,
};
