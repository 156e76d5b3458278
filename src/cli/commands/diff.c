#include "report/run/diff.h"
#include "cli/commands/commands.h"
#include "cli/common/stored_run.h"
#include "cli/exit_status.h"
#include "cli/print.h"

static bool diff_main(struct session *session, const struct arguments *arguments, int *status,
                      struct error *err) {
    AUTO_RUN_REFERENCE struct run_reference run = {0};
    AUTO_RECORD struct run_record first = {0};
    AUTO_RECORD struct run_record second = {0};
    AUTO_DIFF struct diff diff = {0};
    if (!run_reference_read(&run, arguments, err) ||
        !stored_run_load(&first, session, &run, "compare", err) ||
        !session_load_run(session, arguments->operands.items[1], &second, err) ||
        !diff_make(&diff, session->store, &first, &second, err))
        return false;
    if (arguments_has(arguments, "exit-code") && diff_is_significant(&diff))
        *status = EXIT_DIFFERENT;
    if (arguments_has(arguments, "json")) {
        json_t *object = NULL;
        if (!diff_json(&object, &diff, err))
            return false;
        print_json(object);
        return true;
    }
    AUTO_BUFFER struct buffer text = {0};
    bool ok = diff_text(&text, &diff, arguments_has(arguments, "all"), err);
    print_buffer(stdout, &text);
    return ok;
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"all", .help = "Show every thread that differs. Default: the first five."},
        {"exit-code",
         .help = "Exit with status 1 if a thread behaves differently or the outcomes differ."},
        OPTION_JSON,
        {0},
    },
};

const struct command diff_command = {
    .name = "diff",
    .summary = "Show where two runs first behave differently",
    .description =
        "Compares each thread of one run with the same thread of another, and shows where they "
        "first differ. Use it on a passing run and a failing one. It compares what each thread did "
        "and not when, so steps and ids that have only shifted do not count as differences.",
    .examples = "rewind diff 3fa1c0de last\n"
                "rewind diff 3fa1c0de 77b2e019 --json",
    .operand = &run_operand,
    .more_operands = "RUN",
    .groups = {&options},
    .main = diff_main,
};
