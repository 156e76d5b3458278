#include "cli/check_report.h"

#include "base/file.h"
#include "cli/check_files.h"
#include "cli/check_json.h"
#include "cli/check_text.h"
#include "cli/print.h"

#include <fcntl.h>
#include <sys/stat.h>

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

/* Written in place, since it may be a pipe, or a file that a CI system has mounted. */
static bool write_report(const char *path,
                         void format(struct buffer *, const struct dossier *, const char *),
                         const struct dossier *dossier, const char *text, struct error *err) {
    if (!path)
        return true;
    AUTO_BUFFER struct buffer contents = {0};
    format(&contents, dossier, text);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE);
    return (fd >= 0 || error_errno(err, "cannot write %s", path)) &&
           file_write_fd(fd, path, contents.data, contents.size, err);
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
    AUTO_FREE char *text = check_text(&dossier, arguments);
    if (arguments_has(arguments, "json"))
        print_json(check_json(&dossier, arguments_has(arguments, "where")));
    else
        printf("\n%s", text);
    fflush(stdout);
    return write_report(arguments_value(arguments, "junit"), check_format_junit, &dossier, text,
                        err) &&
           write_report(arguments_value(arguments, "summary"), check_format_summary, &dossier, text,
                        err);
}
