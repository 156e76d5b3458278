#include "base/units.h"
#include "cli/destination.h"
#include "cli/disclosure.h"
#include "cli/print.h"
#include "report/run/summary.h"
#include "share/share.h"
#include "store/names.h"

static bool check_secrets(struct secrets *out, const struct store *store, const struct digest *run,
                          const struct arguments *arguments, struct error *err) {
    AUTO_LINEAGE struct lineage lineage = {0};
    bool replayable = arguments_has(arguments, "replayable");
    print_progress("looking for secrets");
    bool ok = share_load_lineage(&lineage, store, *run, replayable, err) &&
              secrets_in_lineage(out, store, &lineage, replayable, err);
    print_progress_end();
    return ok && disclosure_check(out, arguments, err);
}

static void report(const struct lineage *lineage, const struct destination *file, uint64_t size,
                   const struct string_list *secrets, const struct arguments *arguments) {
    const struct run_record *record = &lineage->runs[lineage->count - 1];
    bool replayable = arguments_has(arguments, "replayable");
    size_t ancestors = lineage->count - 1;
    char id[DIGEST_HEX_SIZE];
    char amount[UNITS_TEXT_SIZE];
    AUTO_FREE char *with = memory_format(" and its %zu ancestor%s", ancestors, plural(ancestors));
    print_note("exported run %s%s in %s", names_shorten(&record->id, id), ancestors ? with : "",
               units_describe_size(size, amount));
    disclosure_print("it", record, replayable);
    if (!replayable)
        print_note("it holds the trace only; with --replayable it could also be replayed and "
                   "looked into");
    if (arguments_has(arguments, "json")) {
        json_t *object = summary_json(record);
        json_object_set_new(object, "file", json_of_text(file->path));
        json_object_set_new(object, "bytes", json_of_number(size));
        json_object_set_new(object, "replayable", json_boolean(replayable));
        json_object_set_new(object, "ancestors", json_of_number(ancestors));
        json_object_set_new(object, "likely_secrets", json_of_list(secrets));
        print_json(object);
    } else if (!file->is_stream) {
        print_escaped(stdout, file->path);
        putchar('\n');
    }
}

static bool export_main(struct session *session, const struct arguments *arguments,
                        int *status UNUSED, struct error *err) {
    AUTO_RECORD struct run_record record;
    if (!session_load_run(session, arguments, "export", &record, err))
        return false;
    char id[DIGEST_HEX_SIZE];
    AUTO_FREE char *default_path = memory_format("%s.rwd", names_shorten(&record.id, id));
    AUTO_DESTINATION struct destination file = {0};
    AUTO_LINEAGE struct lineage lineage = {0};
    AUTO_SECRETS struct secrets secrets = {0};
    bool replayable = arguments_has(arguments, "replayable");
    uint64_t size = 0;
    bool ok = check_secrets(&secrets, session->store, &record.id, arguments, err) &&
              destination_open(&file, session, arguments, default_path, err);
    AUTO_RWD_WRITER struct rwd_writer writer = {
        .fd = file.fd, .name = file.path, .progress = destination_progress(session)};
    ok = ok && share_export(&lineage, session->store, &record.id, replayable, &writer, err) &&
         destination_commit(&file, &size, err);
    print_progress_end();
    if (!ok)
        return destination_explain(err) || error_wrap(err, "cannot export %s", id);
    report(&lineage, &file, size, &secrets.lines, arguments);
    return true;
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"replayable", NULL,
         "Include the kernel, standard input, mounts, and the root or the host files it read.", 0},
        {"output", "FILE", "Where to write it; - for standard output. Default: ID.rwd.", 'o'},
        OPTION_ALLOW_SECRETS,
        OPTION_JSON,
        {0},
    },
};

const struct command export_command = {
    .name = "export",
    .summary = "Write a run to one .rwd file",
    .description = "Writes a run, and a fork's ancestors, to one file for `rewind import`, and "
                   "prints its name. It holds the trace, with the run's command, environment and "
                   "output. With --replayable it also holds the kernel and the contents of all "
                   "the run's files, so that it replays on any machine. It refuses to carry likely "
                   "secrets, and only you can read the file.",
    .examples = "rewind export last\n"
                "rewind export 3fa1c0de --replayable -o crash.rwd",
    .operands = OPERANDS_RUN,
    .groups = {&options},
    .main = export_main,
};
