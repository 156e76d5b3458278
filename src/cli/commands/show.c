#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/common/stored_run.h"
#include "cli/print.h"
#include "report/run/build.h"
#include "report/run/host_inputs.h"
#include "report/run/redaction.h"
#include "report/run/run_report.h"
#include "report/run/summary.h"
#include "run/position.h"
#include "store/names.h"

#include <inttypes.h>
#include <stdarg.h>

/* A recorded field, which unlike the spec has the identity of the release that made it. */
static const char *field(const struct run_record *record, const char *name) {
    size_t index = 0;
    return fields_next(&record->fields, name, &index);
}

static json_t *mounts_json(const struct mounts *mounts) {
    json_t *array = json_array();
    for (size_t i = 0; i < mounts->count; i++) {
        const struct mount *mount = &mounts->items[i];
        char hex[DIGEST_HEX_SIZE];
        json_array_append_new(array,
                              json_pack("{s:o, s:s, s:b, s:b}", "path", json_of_text(mount->path),
                                        "image", digest_to_hex(&mount->image, hex), "file",
                                        mount->is_file, "read_only", mount->read_only));
    }
    return array;
}

static json_t *inputs_json(const struct run_record *record) {
    const struct run_spec *spec = &record->spec;
    static const char *const texts[][2] = {
        {"kernel", "kernel"},
        {"init", "init"},
        {"abi", "abi"},
        {"engine", "engine"},
        {"cpu_model", "cpu-model"},
        {"time_model", "time-model"},
        {"time_model_version", "time-model-version"},
        {"root", "root"},
        {"cwd", "cwd"},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        json_object_set_new(object, texts[i][0], json_of_text(field(record, texts[i][1])));
    json_object_set_new(object, "mounts", mounts_json(&spec->mounts));
    char hex[DIGEST_HEX_SIZE];
    if (spec->host)
        json_object_set_new(object, "root", json_string(digest_to_hex(spec_inventory(spec), hex)));
    json_object_set_new(object, "host_files", json_boolean(spec->host != NULL));
    json_object_set_new(object, "user", json_of_text(*spec->user ? spec->user : NULL));
    CLEANUP(string_list_free) struct string_list environment = redact_environment(spec);
    json_object_set_new(object, "env", json_of_list(&environment));
    json_object_set_new(object, "tty", json_boolean(spec->tty));
    json_object_set_new(object, "stdin",
                        json_of_text(spec->has_input ? field(record, "stdin") : NULL));
    json_object_set_new(object, "memory", json_of_number(spec->memory));
    json_object_set_new(object, "cores", json_of_number(spec->cores));
    json_object_set_new(object, "seed", json_of_number(spec->seed));
    json_object_set_new(object, "epoch", json_of_number(spec->epoch));
    json_object_set_new(object, "timeout_ns", json_of_number(spec->timeout_ns));
    json_object_set_new(object, "schedule", json_of_number(spec->schedule));
    return object;
}

static void print_label(const char *label) {
    printf("%-14s", label);
}

__attribute__((format(printf, 2, 3))) static void print_row(const char *label, const char *format,
                                                            ...) {
    AUTO_BUFFER struct buffer value = {0};
    va_list args;
    va_start(args, format);
    buffer_format_list(&value, format, args);
    va_end(args);
    print_label(label);
    print_escaped(stdout, (const char *)value.data);
    putchar('\n');
}

static void print_list_row(const char *label, const struct string_list *words) {
    print_label(label);
    print_words(stdout, words);
    putchar('\n');
}

static void print_ending(const struct run_record *record, const struct run_report *run_report) {
    const struct run_ending *ending = &record->ending;
    char text[DIGEST_HEX_SIZE];
    AUTO_FREE char *explanation = summary_explanation(record);
    print_row("run", "%s", names_shorten(&record->id, text));
    AUTO_REDACTION struct redaction redaction = redaction_make(&record->spec, NULL);
    CLEANUP(string_list_free)
    struct string_list command = redact_list(&redaction, &record->spec.arguments);
    print_list_row("command", &command);
    AUTO_FREE char *origin = summary_origin(record);
    if (origin)
        print_row("origin", "%s", origin);
    print_row("outcome", "%s", outcome_format(ending->outcome, text));
    if (explanation)
        print_row("", "%s", explanation);
    AUTO_BUFFER struct buffer lines = {0};
    run_report_ending_text(&lines, run_report);
    print_buffer(stdout, &lines);
    print_row("steps", "%" PRIu64, ending->steps);
    if (spec_capabilities(&record->spec).counts_instructions)
        print_row("instructions", "%" PRIu64, ending->instructions);
    print_row("virtual time", "%s", units_describe_time(ending->virtual_ns, text));
    print_row("machine hash", "%s", digest_to_hex(&ending->machine_hash, text));
    print_row("recorded", "%s", units_format_date(record->recorded_ns / NS_PER_SECOND, text));
}

static void print_fork_point(const struct fork_point *point) {
    AUTO_FREE char *step = position_format((struct position){point->step, point->after_step});
    if (point->has_seed)
        print_row("then", "seed %" PRIu64 " from step %s", point->seed, step);
    if (point->holds.count)
        print_row("then", "%zu hold%s from step %s", point->holds.count, plural(point->holds.count),
                  step);
    else if (point->has_schedule)
        print_row("then", "schedule %" PRIu64 " from step %s", point->schedule, step);
}

static void print_root(const struct store *store, const struct run_record *record) {
    if (record->spec.host) {
        AUTO_FREE char *summary = NULL;
        struct error why;
        print_row("root", "the %s own files", *record->root_name ? "host's" : "sender's");
        print_row("files", "%s",
                  host_inputs_summarize(&summary, store, record, &why) ? summary : why.message);
        return;
    }
    if (*record->root_name) /* an imported run has none */
        print_row("root", "%s", record->root_name);
    print_row("root image", "%s", field(record, "root"));
}

static void print_inputs(const struct run_record *record, const struct run_report *run_report) {
    const struct run_spec *spec = &record->spec;
    char text[DIGEST_HEX_SIZE];
    for (size_t i = 0; i < spec->mounts.count; i++) {
        const struct mount *mount = &spec->mounts.items[i];
        print_row("mount", "%s%s from image %s", mount->path,
                  mount->read_only ? ", read-only," : "", digest_to_hex(&mount->image, text));
    }
    print_row("cwd", "%s", spec->directory);
    print_row("user", "%s", *spec->user ? spec->user : "root");
    CLEANUP(string_list_free) struct string_list environment = redact_environment(spec);
    print_list_row("env", &environment);
    print_row("stdin", "%s", field(record, "stdin"));
    print_row("tty", "%s", field(record, "tty"));
    print_row("seed", "%" PRIu64, spec->seed);
    print_row("epoch", "%" PRIu64 " (%s)", spec->epoch, units_format_date(spec->epoch, text));
    print_row("cores", "%" PRIu64, spec->cores);
    print_row("memory", "%s", units_format_size(spec->memory, text));
    print_row("timeout", "%s", units_format_time(spec->timeout_ns, text));
    print_row("schedule", "%" PRIu64, spec->schedule);
    for (size_t i = 0; i < spec->forks.count; i++)
        if (spec->forks.items[i].moment <= forks_shared(&spec->forks, i + 1))
            print_fork_point(&spec->forks.items[i]);
    print_row("holds", "%zu", run_report->hold_count);
    AUTO_BUFFER struct buffer lines = {0};
    run_report_holds_text(&lines, run_report);
    print_buffer(stdout, &lines);
}

static void print_identity(const struct run_record *record) {
    static const char *const rows[][2] = {
        {"engine", "engine"},
        {"cpu model", "cpu-model"},
        {"time model", "time-model"},
        {"time version", "time-model-version"},
        {"abi", "abi"},
        {"kernel", "kernel"},
        {"init", "init"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
        const char *value = field(record, rows[i][1]);
        print_row(rows[i][0], "%s", value ? value : "missing");
    }
}

static bool print_value(const struct run_spec *spec, const char *name, struct error *err) {
    AUTO_REDACTION struct redaction redaction = redaction_make(spec, NULL);
    const char *value = spec_variable(spec, name);
    uint64_t number = 0;
    if (text_parse_number(name, &number) && number > 0 && number <= redaction.numbered)
        value = redaction.values.items[number - 1];
    if (!value)
        return error_set(err, "the run has no variable %s", name);
    printf("%s\n", value);
    return true;
}

static bool show_main(struct session *session, const struct arguments *arguments,
                      int *status UNUSED, struct error *err) {
    AUTO_RUN_REFERENCE struct run_reference run = {0};
    AUTO_RECORD struct run_record record = {0};
    AUTO_RUN_REPORT struct run_report run_report = {0};
    AUTO_BUILD struct build build = {0};
    if (!run_reference_read(&run, arguments, err) ||
        !stored_run_load(&record, session, &run, "show", err) ||
        !run_report_read(&run_report, session->store, &record, err) ||
        !build_load(&build, session->store, &record, err))
        return false;
    if (arguments_has(arguments, "value"))
        return print_value(&record.spec, arguments_value(arguments, "value"), err);
    bool json = arguments_has(arguments, "json");
    bool lists = arguments_has(arguments, "inputs");
    json_auto_t *files = NULL;
    AUTO_BUFFER struct buffer text = {0};
    if (lists && !(json ? host_inputs_json(&files, session->store, &record, err)
                        : host_inputs_text(&text, session->store, &record, err)))
        return false;
    if (lists && !json) {
        print_buffer(stdout, &text);
        return true;
    }
    if (json) {
        json_t *object = summary_json(&record);
        AUTO_REDACTION struct redaction redaction = redaction_make(&record.spec, NULL);
        redact_json(&redaction, json_object_get(object, "command"));
        redact_json(&redaction, json_object_get(object, "message"));
        if (files)
            json_object_set(object, "files", files);
        json_object_set_new(object, "inputs", inputs_json(&record));
        json_object_set_new(object, "broken_assertions", json_of_list(&run_report.assertions));
        illegal_add_json(object, &run_report.illegal);
        json_object_set_new(object, "decisions", run_report_holds_json(&run_report));
        build_add_json(object, &build, &record);
        print_json(object);
        return true;
    }
    print_ending(&record, &run_report);
    putchar('\n');
    build_describe_rows(&text, &build, &record);
    print_buffer(stdout, &text);
    print_root(session->store, &record);
    print_inputs(&record, &run_report);
    putchar('\n');
    print_identity(&record);
    return true;
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"inputs", .help = "List the host's files that the run read, listed or looked for."},
        {"value", "NAME",
         .help = "Print only the value of this environment variable, even if it is a secret. A "
                 "number instead of a name prints that secret of the command line, as the report "
                 "of `rewind check` numbers them."},
        OPTION_JSON,
        {0},
    },
};

const struct command show_command = {
    .name = "show",
    .summary = "Show a run's outcome and inputs",
    .description = "Shows how a run ended, all of the inputs that determine it, and where its "
                   "threads were held. Values that look like secrets are masked.",
    .examples = "rewind show last\n"
                "rewind show last --inputs\n"
                "rewind show 3fa1c0de --json >holds.json  # for --decisions",
    .operand = &run_operand,
    .groups = {&options},
    .main = show_main,
};
