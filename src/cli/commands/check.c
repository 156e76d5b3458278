#include "cli/check_search.h"
#include "cli/exit_status.h"
#include "cli/options/artifacts.h"
#include "cli/options/check_scope.h"
#include "cli/options/cluster.h"
#include "cli/options/inputs.h"
#include "cli/options/nix_inputs.h"
#include "cli/options/properties.h"
#include "cli/options/reports.h"
#include "cli/print.h"
#include "cluster/dispatch.h"
#include "cluster/merge.h"
#include "store/names.h"

/* Not for a search that was told what to vary, or could not get going. */
static void suggest_more(const struct search_result *result, const struct arguments *arguments) {
    if (!result->found && result->unperturbed_verdict.passed && result->end != SEARCH_STOPPED &&
        !arguments_has(arguments, "vary") && !arguments_has(arguments, "json"))
        printf("To also vary seeds, directory order, the clock, speed and I/O, add --vary all.\n");
}

static bool output_report(const struct check_report *report, const struct searched_shard *shard,
                          const struct arguments *arguments, int *status, struct error *err) {
    struct report_outputs outputs = reports_read_outputs(arguments);
    *status = exit_status_of_check(report);
    if (!outputs.json)
        putchar('\n');
    return check_output(report, shard, &outputs, err);
}

static bool report_here(struct session *session, const struct check *check,
                        const struct arguments *arguments, int *status, struct error *err) {
    const struct search_result *result = &check->result;
    const struct run_record *failing = check_failing_run(result);
    bool json = arguments_has(arguments, "json");
    if (failing && !names_set_last(session->store, &failing->id, err))
        return false;
    if (json && failing && failing->not_started)
        print_note("%s", failing->message);
    AUTO_CHECK_REPORT struct check_report report;
    struct searched_shard shard = {&report, &check->config, &result->unperturbed.record,
                                   reports_read_spellings(arguments)};
    print_progress("finding the lines");
    bool ok = reports_make(&report, &session->context, result, arguments, err);
    print_progress_end();
    ok =
        ok &&
        output_report(&report, check->config.shard.count ? &shard : NULL, arguments, status, err) &&
        (json || scope_suggest(session->store, &check->config, result, err));
    if (ok)
        suggest_more(result, arguments);
    fflush(stdout);
    /* A search that was stopped has no time left to execute a run again. */
    return ok && (result->end == SEARCH_STOPPED ||
                  artifacts_collect_stored(session, failing ? failing : &result->unperturbed.record,
                                           arguments, err));
}

static bool report_shards(struct session *session, const struct check *check,
                          const struct shard_set *set, const struct arguments *arguments,
                          int *status, struct error *err) {
    const struct shard_result *failure = merge_choose_failure(set);
    AUTO_RECORD struct run_record failing = {0};
    const struct run_record *last = failure ? &failing : &check->result.unperturbed.record;
    if (failure && !session_load_named_run(session, failure->failing, &failing, err))
        return false;
    AUTO_CHECK_REPORT struct check_report report;
    merge_shards(&report, set);
    return names_set_last(session->store, &last->id, err) &&
           output_report(&report, NULL, arguments, status, err) &&
           (stop_requested(&session->stop) ||
            artifacts_collect_stored(session, last, arguments, err));
}

static bool check_main(struct session *session, const struct arguments *arguments, int *status,
                       struct error *err) {
    AUTO_CHECK struct check check = {.quiet = arguments_has(arguments, "json")};
    AUTO_SHARD_SET struct shard_set set = {.warn = print_note};
    CLEANUP(slurm_request_free) struct slurm_request slurm = {0};
    if (!cluster_read(&slurm, arguments, err) || !check_prepare(&check, session, arguments, err) ||
        !artifacts_prepare(arguments, err))
        return false;
    check.config.defers = slurm.shards > 0;
    slurm.cpus = check.config.jobs;
    if (!check_search(&check, session, err))
        return false;
    if (check.result.end == SEARCH_DEFERRED) {
        struct dispatch_config dispatch = {
            .request = &slurm,
            .search = &check.config,
            .unperturbed = &check.result.unperturbed.record,
            .store = session->store,
            .stop = &session->stop,
            .listener = {print_note, print_progress, print_progress_end},
        };
        if (!dispatch_shards(&set, &dispatch, err))
            return false;
        if (set.count)
            return report_shards(session, &check, &set, arguments, status, err);
        check.result.end = SEARCH_STOPPED;
    }
    return report_here(session, &check, arguments, status, err);
}

const struct command check_command = {
    .name = "check",
    .summary = "Search for a thread schedule that breaks a command",
    .description =
        "Runs a command, then runs it again with threads held back at chosen "
        "instructions, until a run ends differently. Shows the holds that matter and "
        "where the two runs part. Exits 0 if every run passed, 1 if runs ended "
        "differently, and 2 if every run failed alike or no test ran. Without --budget, the answer "
        "does not depend on --jobs. Given a Nix derivation, it builds that as `rewind "
        "nix` does, and outputs with another hash are a failure too.",
    .examples = "rewind check --root rootfs/ -- ./flaky_test\n"
                "rewind check --root image.tar --cwd /src --budget 10m -- make -j4 test\n"
                "rewind check --root image.tar --service redis-server --vary all -- pytest\n"
                "rewind check --shard 2/4 --budget 10m --json -- make test >shard-2.json\n"
                "rewind check --on slurm --shards 32 --budget 1h -- make test\n"
                "rewind check .#mylib --from-phase buildPhase\n"
                "rewind check --root rootfs/ --json -- ./flaky_test >holds.json",
    .operands = OPERANDS_DASHED_COMMAND,
    .groups = {&search_options, &scope_options, &property_options, &cluster_options,
               &installable_options, &input_options, &artifact_options, &execution_options},
    .executes = true,
    .main = check_main,
};
