#include "cli/commands/commands.h"
#include "cli/common/stored_run.h"
#include "cli/print.h"
#include "report/run/diagnosis_views.h"
#include "report/run/host_inputs.h"
#include "report/run/overview.h"
#include "report/run/redaction.h"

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
    AUTO_OVERVIEW struct overview overview = {0};
    if (!run_reference_read(&run, arguments, err) ||
        !stored_run_load(&record, session, &run, "show", err) ||
        !overview_read(&overview, session->store, &record, err))
        return false;
    if (arguments_has(arguments, "value"))
        return print_value(&record.spec, arguments_value(arguments, "value"), err);
    AUTO_DIAGNOSIS struct diagnosis diagnosis;
    struct error mishap;
    if (!diagnosis_load(&diagnosis, session->store, &record.id, &mishap)) {
        print_note("warning: %s", mishap.message);
        diagnosis_free(&diagnosis);
    }
    bool lists = arguments_has(arguments, "inputs");
    if (arguments_has(arguments, "json")) {
        json_auto_t *files = NULL;
        if (lists && !host_inputs_json(&files, session->store, &record, err))
            return false;
        json_t *object = overview_json(&overview, files);
        diagnosis_add_json(object, &diagnosis, session->store);
        print_json(object);
        return true;
    }
    AUTO_BUFFER struct buffer text = {0};
    if (!lists) {
        overview_text(&text, &overview);
        diagnosis_text(&text, &diagnosis, session->store);
    } else if (!host_inputs_text(&text, session->store, &record, err)) {
        return false;
    }
    print_buffer(stdout, &text);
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
                   "threads were held. For a run that a search reported, it ends with that "
                   "explanation. Values that look like secrets are masked.",
    .examples = "rewind show last\n"
                "rewind show last --inputs\n"
                "rewind show 3fa1c0de --json >holds.json  # for --decisions",
    .operand = &run_operand,
    .groups = {&options},
    .main = show_main,
};
