#include "cli/check_report.h"

#include "cli/check_files.h"
#include "cli/check_json.h"
#include "cli/check_text.h"
#include "cli/print.h"
#include "cli/redaction.h"
#include "cli/shard_result.h"

const struct run_record *check_failing_run(const struct search_result *result) {
    return dossier_choose_run(result, false);
}

static int exit_status(const struct dossier *dossier) {
    if (dossier_found(dossier))
        return EXIT_DIFFERENT;
    if (dossier->result->end == SEARCH_STOPPED)
        return EXIT_HUNG;
    return dossier->failing ? EXIT_ALL_FAILED : 0;
}

bool check_report(struct session *session, const struct arguments *arguments,
                  const struct search_config *config, const struct search_result *result,
                  int *status, struct error *err) {
    AUTO_DOSSIER struct dossier dossier;
    print_progress("finding the lines");
    bool ok = dossier_make(&dossier, &session->context, result, config->all, err);
    print_progress_end();
    if (!ok)
        return false;
    *status = exit_status(&dossier);
    AUTO_FREE char *text = check_text(&dossier, arguments, true);
    AUTO_REDACTION struct redaction redaction =
        redaction_make(&dossier.unperturbed->spec, arguments);
    AUTO_FREE char *plain_headline = check_headline(&dossier);
    AUTO_FREE char *headline = redact_text(&redaction, plain_headline);
    if (!arguments_has(arguments, "json"))
        printf("\n%s", text);
    else
        print_json(
            redact_json(&redaction, config->shard.count
                                        ? shard_result_json(&dossier, config, arguments)
                                        : check_json(&dossier, arguments_has(arguments, "where"))));
    fflush(stdout);
    struct check_account account = {
        .command = &dossier.unperturbed->spec.arguments,
        .redaction = &redaction,
        .verdicts = &result->verdicts,
        .headline = headline,
        .text = text,
        .failure = dossier.failing ? dossier.verdict->title : NULL,
        .unfinished = result->end == SEARCH_STOPPED,
        .virtual_ns = dossier.unperturbed->ending.virtual_ns,
    };
    return check_files_write(&account, arguments, err);
}
