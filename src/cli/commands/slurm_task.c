#include "cli/check_search.h"
#include "cli/options/check_scope.h"
#include "cli/options/inputs.h"
#include "cli/options/properties.h"
#include "cli/redaction.h"
#include "cli/shard_result.h"
#include "cluster/exchange.h"
#include "store/names.h"

static bool send_run(const struct digest *id, const char *folder, const struct store *store,
                     const struct dossier *dossier, struct error *err) {
    AUTO_RECORD struct run_record record = {0};
    return record_load(&record, store, id, err) &&
           exchange_send(folder, store, &record, dossier->unperturbed, NULL, err);
}

/* Each that the result names. */
static bool send_runs(const char *folder, const struct store *store, const struct dossier *dossier,
                      struct error *err) {
    const struct verdict_counts *verdicts = &dossier->result->verdicts;
    for (size_t i = 0; i < verdicts->group_count; i++)
        if (!send_run(&verdicts->groups[i].first, folder, store, dossier, err))
            return false;
    for (size_t i = 0; i < verdicts->seen.observation_count; i++)
        if (verdicts->counts[i].failures &&
            !send_run(&verdicts->counts[i].first_failure, folder, store, dossier, err))
            return false;
    return !dossier->different || send_run(&dossier->different->id, folder, store, dossier, err);
}

static bool send_result(const char *folder, const struct dossier *dossier,
                        const struct search_config *config, const struct arguments *arguments,
                        struct error *err) {
    bool stopped = dossier->result->end == SEARCH_STOPPED;
    AUTO_FREE char *path = exchange_task_path(
        folder, stopped ? EXCHANGE_PARTIAL_RESULT : EXCHANGE_RESULT, config->shard.index);
    AUTO_REDACTION struct redaction redaction = redaction_make(&dossier->unperturbed->spec, NULL);
    json_auto_t *result = redact_json(&redaction, shard_result_json(dossier, config, arguments));
    AUTO_BUFFER struct buffer text = {0};
    size_t size = json_dumpb(result, NULL, 0, JSON_COMPACT);
    json_dumpb(result, (char *)buffer_extend(&text, size), size, JSON_COMPACT);
    return file_write(path, text.data, text.size, err);
}

static bool slurm_task_main(struct session *session, const struct arguments *arguments,
                            int *status UNUSED, struct error *err) {
    const char *folder = arguments_value(arguments, "exchange");
    const char *run = arguments_value(arguments, "run");
    AUTO_CHECK struct check check = {.quiet = true};
    AUTO_DOSSIER struct dossier dossier = {0};
    if (!folder || !run || !arguments_has(arguments, "shard")) {
        error_set(err, "a task needs --exchange, --run and --shard");
        return error_hint(err, "`rewind check --on slurm` starts the tasks");
    }
    session->context.keyframe_interval_ns = 0;
    return session_open_store(session, STORE_WRITE, err) &&
           exchange_receive(folder, session->store, run,
                            arguments_value(arguments, "root-name") ?: "", err) &&
           check_prepare(&check, session, arguments, err) && check_search(&check, session, err) &&
           dossier_make(&dossier, &session->context, &check.result, check.config.all, err) &&
           send_runs(folder, session->store, &dossier, err) &&
           send_result(folder, &dossier, &check.config, arguments, err);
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
