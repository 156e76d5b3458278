#include "report/run/threads.h"
#include "cli/commands/commands.h"
#include "cli/common/stored_run.h"
#include "cli/print.h"

static void print_heading(const char *before, void (*heading)(struct buffer *out)) {
    AUTO_BUFFER struct buffer line = {0};
    heading(&line);
    fputs(before, stdout);
    print_buffer(stdout, &line);
}

static void print_turn(void *context UNUSED, const struct turns *turns, const struct turn *turn) {
    AUTO_BUFFER struct buffer line = {0};
    turn_row(&line, turns, turn);
    print_buffer(stdout, &line);
}

static void print_turn_json(void *printed, const struct turns *turns, const struct turn *turn) {
    print_json_item(turn_to_json(turns, turn), printed);
}

static void print_life(const struct turns *turns, size_t index, size_t *printed_json) {
    if (printed_json) {
        print_json_item(thread_totals_json(turns, index), printed_json);
        return;
    }
    AUTO_BUFFER struct buffer line = {0};
    thread_totals_row(&line, turns, index);
    print_buffer(stdout, &line);
}

static bool threads_main(struct session *session, const struct arguments *arguments,
                         int *status UNUSED, struct error *err) {
    AUTO_RUN_REFERENCE struct run_reference run = {0};
    AUTO_RECORD struct run_record record = {0};
    AUTO_TRACE struct trace *trace = NULL;
    AUTO_TURNS struct turns turns = {0};
    struct trace_query query = {0};
    if (!run_reference_read(&run, arguments, err) ||
        !stored_run_load(&record, session, &run, "read", err) ||
        !record_open_trace(&trace, session->store, &record, err) ||
        !stored_run_choose_steps(&query, step_range_read(arguments), trace, &record, err))
        return false;

    bool json = arguments_has(arguments, "json");
    size_t printed = 0;
    if (json)
        printf("{\"turns\": ");
    else
        print_heading("", turn_heading);
    struct event end = {.step = record.ending.steps, .instructions = record.ending.instructions};
    if (!turns_read(&turns, trace, query, &end, json ? print_turn_json : print_turn, &printed, err))
        return false;

    if (json) {
        print_json_item(NULL, &printed);
        printf(", \"threads\": ");
        printed = 0;
    } else {
        print_heading("\n", thread_totals_heading);
    }
    for (size_t i = 0; i < turns.table.count; i++) {
        const struct thread_life *life = &turns.lives[i];
        if (life->turns ||
            (life->first_step <= query.to_step && life->last_step >= query.from_step))
            print_life(&turns, i, json ? &printed : NULL);
    }
    if (json) {
        print_json_item(NULL, &printed);
        printf("}\n");
    }
    return true;
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        OPTION_JSON,
        {0},
    },
};

const struct command threads_command = {
    .name = "threads",
    .summary = "Show which thread ran when",
    .description = "Lists each turn that a thread had on the CPU, and how the turn ended: the "
                   "thread was preempted, blocked, was held or exited. It then lists the threads "
                   "that were alive, with their totals.\nA thread is named by its spawn path, "
                   "which is the same under every schedule. For example, 1.3 is the third thread "
                   "or process that the command started." STEP_HELP,
    .examples = "rewind threads last\n"
                "rewind threads last --from 1200 --to failure --json",
    .operand = &run_operand,
    .groups = {&options, &step_range_options},
    .main = threads_main,
};
