#include "cli/commands/commands.h"
#include "cli/common/stored_run.h"
#include "cli/print.h"
#include "trace/turns.h"

#include <inttypes.h>

static json_t *identity_json(const struct turns *turns, const struct thread *thread) {
    AUTO_BUFFER struct buffer path = {0};
    thread_table_path(&turns->table, thread, &path);
    return json_pack("{s:I, s:I, s:s, s:o}", "pid", (json_int_t)thread->pid, "tid",
                     (json_int_t)thread->tid, "thread", (const char *)path.data, "name",
                     json_of_text(thread->name));
}

static void print_identity(const struct turns *turns, const struct thread *thread) {
    AUTO_BUFFER struct buffer label = {0};
    thread_table_describe(&turns->table, thread, &label);
    printf(" %5u/%-5u %s\n", thread->pid, thread->tid, (const char *)label.data);
}

static void print_turn(void *context UNUSED, const struct turns *turns, const struct turn *turn) {
    printf("%8" PRIu64 " %8" PRIu64 " %13" PRIu64 " %-10s", turn->from_step, turn->to_step,
           turn->instructions, turn_end_name(turn->end));
    print_identity(turns, turn->thread);
}

static void print_turn_json(void *printed, const struct turns *turns, const struct turn *turn) {
    json_t *object = identity_json(turns, turn->thread);
    json_object_set_new(object, "from", json_of_number(turn->from_step));
    json_object_set_new(object, "to", json_of_number(turn->to_step));
    json_object_set_new(object, "instructions", json_of_number(turn->instructions));
    json_object_set_new(object, "end", json_string(turn_end_name(turn->end)));
    print_json_item(object, printed);
}

static void print_life(const struct turns *turns, size_t index, size_t *printed_json) {
    const struct thread *thread = &turns->table.threads[index];
    const struct thread_life *life = &turns->lives[index];
    bool exited = life->last_step != TURNS_NEVER;
    char outcome[OUTCOME_TEXT_SIZE];
    outcome_format(outcome_of_wait_status(life->wait_status), outcome);
    if (printed_json) {
        json_t *object = identity_json(turns, thread);
        json_object_set_new(object, "started", json_of_number(life->first_step));
        json_object_set_new(object, "exited",
                            exited ? json_of_number(life->last_step) : json_null());
        json_object_set_new(object, "outcome", json_of_text(exited ? outcome : NULL));
        json_object_set_new(object, "turns", json_of_number(life->turns));
        json_object_set_new(object, "instructions", json_of_number(life->instructions));
        print_json_item(object, printed_json);
        return;
    }
    AUTO_FREE char *last = exited ? memory_format("%" PRIu64, life->last_step) : NULL;
    printf("%8" PRIu64 " %8s %13" PRIu64 " %6" PRIu64 " %-16s", life->first_step,
           exited ? last : "-", life->instructions, life->turns, exited ? outcome : "-");
    print_identity(turns, thread);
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
        printf("%8s %8s %13s %-10s %11s %s\n", "FROM", "TO", "INSTRUCTIONS", "THEN", "PID/TID  ",
               "THREAD");
    struct event end = {.step = record.ending.steps, .instructions = record.ending.instructions};
    if (!turns_read(&turns, trace, query, &end, json ? print_turn_json : print_turn, &printed, err))
        return false;

    if (json) {
        print_json_item(NULL, &printed);
        printf(", \"threads\": ");
        printed = 0;
    } else {
        printf("\n%8s %8s %13s %6s %-16s %11s %s\n", "STARTED", "EXITED", "INSTRUCTIONS", "TURNS",
               "OUTCOME", "PID/TID  ", "THREAD");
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
