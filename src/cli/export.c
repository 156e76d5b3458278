#include "base/units.h"
#include "cli/destination.h"
#include "cli/print.h"
#include "cli/summary.h"
#include "run/secrets.h"
#include "run/share.h"
#include "store/names.h"

enum { NAMED_SECRETS = 20 };

static bool find_secrets(struct string_list *out, const struct store *store,
                         const struct lineage *lineage, bool replayable, struct error *err) {
    for (size_t i = 0; i < lineage->count; i++) {
        const struct run_spec *spec = &lineage->runs[i].spec;
        secrets_in_environment(out, spec);
        if (replayable && spec->host && !secrets_in_host_files(out, store, spec, err))
            return false;
    }
    return true;
}

static void warn_of_secrets(const struct string_list *secrets) {
    for (size_t i = 0; i < secrets->count && i < NAMED_SECRETS; i++)
        print_note("warning: it carries a likely secret: %s", secrets->items[i]);
    if (secrets->count > NAMED_SECRETS)
        print_note("warning: and %zu more, which --json lists", secrets->count - NAMED_SECRETS);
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
    if (replayable && record->spec.host)
        print_note("it carries the run's environment, input and output, and every file that it "
                   "read: `rewind show %s --inputs` lists them",
                   id);
    else if (replayable)
        print_note("it carries the run's environment, input and output, and the contents of every "
                   "file in its root and mounts: share it as you would share those");
    else
        print_note("it holds the trace only, which shows the run's command, environment and "
                   "output; with --replayable it could also be replayed and looked into");
    warn_of_secrets(secrets);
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
    CLEANUP(string_list_free) struct string_list secrets = {0};
    bool replayable = arguments_has(arguments, "replayable");
    uint64_t size = 0;
    bool ok = destination_open(&file, session, arguments, default_path, err);
    AUTO_RWD_WRITER struct rwd_writer writer = {
        .fd = file.fd, .name = file.path, .progress = destination_progress(session)};
    ok = ok && share_export(&lineage, session->store, &record.id, replayable, &writer, err) &&
         find_secrets(&secrets, session->store, &lineage, replayable, err) &&
         destination_commit(&file, &size, err);
    print_progress_end();
    if (!ok)
        return destination_explain(err) || error_wrap(err, "cannot export %s", id);
    report(&lineage, &file, size, &secrets, arguments);
    return true;
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"replayable", NULL,
         "Include the kernel, standard input, mounts, and the root or the host files it read.", 0},
        {"output", "FILE", "Where to write it; - for standard output. Default: ID.rwd.", 'o'},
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
                   "the run's files, so that it replays on any machine.",
    .examples = "rewind export last\n"
                "rewind export 3fa1c0de --replayable -o crash.rwd",
    .operands = OPERANDS_RUN,
    .groups = {&options},
    .main = export_main,
};
