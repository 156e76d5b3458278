#include "cli/commands/import.h"

#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/arguments.h"
#include "cli/print.h"
#include "cli/session.h"
#include "input/fetch.h"
#include "report/run/summary.h"
#include "share/share.h"

#include <inttypes.h>

static bool show_progress(void *context UNUSED, uint64_t bytes) {
    char text[UNITS_TEXT_SIZE];
    print_progress("receiving: %s", units_describe_size(bytes, text));
    return true;
}

static void report(const struct store *store, const struct run_archive *archive,
                   const struct run_record *record, const struct import_report *added, bool json) {
    bool replayable = needs_are_expected(store, record);
    size_t ancestors = lineage_ancestor_count(&archive->lineage);
    if (json) {
        json_t *object = summary_json(record);
        json_object_set_new(object, "replayable", json_boolean(replayable));
        json_object_set_new(object, "ancestors", json_of_number(ancestors));
        json_object_set_new(object, "explained",
                            json_boolean(archive->lineage.diagnosis.text != NULL));
        json_object_set_new(object, "runs_added", json_of_number(added->runs_added));
        json_object_set_new(object, "bytes_added", json_of_number(added->files_added.bytes));
        print_json(object);
    } else {
        AUTO_FREE char *line = summary_line(record);
        puts(line);
    }
    char amount[UNITS_TEXT_SIZE];
    if (added->runs_added + added->files_added.count == 0)
        print_note("everything in the file was here already");
    else
        print_note("added %" PRIu64 " run%s and %s of files", added->runs_added,
                   plural(added->runs_added),
                   units_describe_size(added->files_added.bytes, amount));
    if (archive->lineage.diagnosis.text)
        print_note("`rewind show last` has the explanation of its failure");
    if (!replayable)
        print_note("the file contains the trace only; to replay, fork or look inside the run, you "
                   "need a file made with `rewind export --replayable`");
    if (archive->skipped)
        print_note("skipped %zu part%s of the file that only a newer release of Rewind can read",
                   archive->skipped, plural(archive->skipped));
}

static bool take_in(struct run_archive *archive, int *fd, struct import_report *added,
                    struct run_record *stored, struct session *session, const char *source,
                    struct error *err) {
    bool fetched = fetch_rwd(fd, source, (struct rwd_progress){show_progress, NULL}, err);
    print_progress_end();
    /* The home is not so much as created for a file that is refused. */
    return (fetched && run_archive_open(archive, *fd, err) &&
            session_open_store(session, STORE_WRITE, err) &&
            share_import(added, session->store, archive, err) &&
            record_load(stored, session->store,
                        &archive->lineage.runs[archive->lineage.count - 1].id, err)) ||
           error_wrap(err, "cannot import %s", source);
}

bool import_quietly(struct run_record *out, struct session *session, const char *source,
                    struct error *err) {
    AUTO_CLOSE int fd = -1;
    AUTO_RUN_ARCHIVE struct run_archive archive = {0};
    struct import_report added = {0};
    return take_in(&archive, &fd, &added, out, session, source, err);
}

static bool import_main(struct session *session, const struct arguments *arguments,
                        int *status UNUSED, struct error *err) {
    AUTO_CLOSE int fd = -1;
    AUTO_RUN_ARCHIVE struct run_archive archive = {0};
    AUTO_RECORD struct run_record stored = {0};
    struct import_report added = {0};
    if (!take_in(&archive, &fd, &added, &stored, session, arguments->operands.items[0], err))
        return false;
    report(session->store, &archive, &stored, &added, arguments_has(arguments, "json"));
    return true;
}

static const struct option_group options = {"Options", (const struct option[]){OPTION_JSON, {0}}};

const struct command import_command = {
    .name = "import",
    .summary = "Add the run in a .rwd file to your home",
    .description =
        "Adds the run in a .rwd file to your home, where it becomes `last`. Give a path, - for "
        "standard input, or an http or https URL. The whole file is checked before anything is "
        "added. Whatever the home already has is kept, unless it is damaged.",
    .examples = "rewind import crash.rwd && rewind replay last\n"
                "rewind import https://ci.example.org/artifacts/crash.rwd",
    .more_operands = "FILE|URL",
    .groups = {&options},
    .main = import_main,
};
