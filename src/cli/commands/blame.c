#include "report/stack/blame.h"
#include "cli/look.h"
#include "cli/print.h"
#include "debug/stack/focus.h"
#include "run/seek.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SIZE (1ULL << 40)

/* A zeroed one is empty. */
struct court {
    struct run_record record;
    struct trace *trace;
    struct symbols *symbols;
    struct timeline *timeline;
    struct view view;
    uint64_t pid, tid; /* as asked for, or 0 */
    uint64_t frame;
    struct blame_query *queries;
    size_t count;
    json_t *reports;
};

static void court_free(struct court *court) {
    json_decref(court->reports);
    for (size_t i = 0; i < court->count; i++)
        evaluation_free(&court->queries[i].value);
    free(court->queries);
    view_close(&court->view);
    timeline_close_at(&court->timeline);
    symbols_destroy_at(&court->symbols);
    trace_close(court->trace);
    record_free(&court->record);
}

static bool evaluate_in(struct court *court, uint32_t tid, struct blame_query *query,
                        struct error *err) {
    AUTO_STACK struct stack stack;
    struct evaluation *value = &query->value;
    evaluation_free(value);
    *value = (struct evaluation){0};
    if (!stack_read(&stack, &court->view, tid, err))
        return false;
    bool any = court->frame == EXPRESSION_ANY_FRAME;
    if (!any && court->frame >= stack.count - stack.own)
        return error_set(err, "thread %u has only frames 0 to %zu", tid,
                         stack.count - stack.own - 1);
    if (!expression_evaluate(value, &stack, any ? court->frame : stack.own + court->frame,
                             query->expression, err))
        return false;
    query->subject = (struct blame_subject){stack.task.pid, value->address, value->size};
    return true;
}

/* A name that the step's own thread lacks may be another thread's, and then another process's. */
static bool evaluate_anywhere(struct court *court, uint32_t first, struct blame_query *query,
                              struct error *err) {
    AUTO_BUFFER struct buffer list = {0};
    struct guest_task own;
    struct error other;
    if (evaluate_in(court, first, query, err))
        return true;
    if (err->code != ENOENT || court->tid || !guest_find_task(court->view.guest, first, &own) ||
        !guest_tasks(court->view.guest, &list, &other))
        return false;
    const struct guest_task *tasks = (const struct guest_task *)list.data;
    for (int foreign = 0; foreign <= !court->pid; foreign++)
        for (size_t i = 0; i < BUFFER_COUNT(&list, *tasks); i++)
            if (tasks[i].tid != first && (tasks[i].pid != own.pid) == foreign &&
                evaluate_in(court, tasks[i].tid, query, &other))
                return true;
    return false;
}

static bool evaluate(struct court *court, struct blame_query *query, struct error *err) {
    uint32_t tid = (uint32_t)court->tid;
    if ((!tid && !focus_thread(&tid, &court->view, court->trace, (uint32_t)court->pid, err)) ||
        !evaluate_anywhere(court, tid, query, err))
        return false;
    if (query->value.in_memory && query->value.size && query->value.size <= MAX_SIZE)
        return true;
    error_set(err, "'%s' is %s, but %s, so there is no write to find", query->expression,
              query->value.text,
              query->value.in_memory ? "has no size that memory could hold"
                                     : "is not kept in memory");
    return error_hint(err, "blame what it was read from, build with -O0, or use `rewind gdb` with "
                           "`watch` and `reverse-continue`");
}

static bool open_court(struct court *court, struct session *session,
                       const struct arguments *arguments, struct error *err) {
    const char *step = arguments_value(arguments, "at");
    struct position position;
    court->frame = EXPRESSION_ANY_FRAME;
    if (!arguments_number(arguments, "pid", 1, INT32_MAX, &court->pid, err) ||
        !arguments_number(arguments, "tid", 1, INT32_MAX, &court->tid, err) ||
        !arguments_number(arguments, "frame", 0, INT32_MAX, &court->frame, err) ||
        !session_load_run(session, arguments, "look into", &court->record, err) ||
        !record_open_trace(&court->trace, session->store, &court->record, err))
        return false;
    court->symbols = symbols_create(&session->context, &court->record);
    symbols_include_servers(court->symbols);
    if (!focus_parse_step(&position, step ? step : "failure", court->symbols, court->trace,
                          &court->record, err) ||
        !timeline_open(&court->timeline, &session->context, &court->record, position, err))
        return false;
    seek_look_ahead(&session->context, &court->record, position);
    return view_open(&court->view, court->symbols, timeline_runner(court->timeline), err) &&
           focus_enter_life(&court->view, court->timeline, court->trace, (uint32_t)court->pid, err);
}

static void print_report(const json_t *report) {
    AUTO_BUFFER struct buffer text = {0};
    blame_report_text(&text, report);
    print_buffer(stdout, &text);
}

static bool blame_main(struct session *session, const struct arguments *arguments,
                       int *status UNUSED, struct error *err) {
    CLEANUP(court_free) struct court court = {0};
    if (!open_court(&court, session, arguments, err))
        return false;
    court.count = arguments->operands.count - 1;
    court.queries = memory_new(court.count, sizeof *court.queries);
    court.reports = json_array();
    for (size_t i = 0; i < court.count; i++) {
        court.queries[i].expression = arguments->operands.items[i + 1];
        if (!evaluate(&court, &court.queries[i], err))
            return false;
    }
    uint64_t now = timeline_now(court.timeline);
    for (size_t i = 0; i < court.count; i++) {
        struct blame_query *query = &court.queries[i];
        json_t *report = NULL;
        bool ok = timeline_go(court.timeline, now, err) &&
                  blame_find(&query->blame, court.timeline, court.view.guest, court.trace,
                             &query->subject, err) &&
                  blame_report_json(&report, query, court.timeline, &court.view,
                                    arguments_has(arguments, "reads") ? now : 0, err);
        json_array_append_new(court.reports, report);
        if (!ok)
            return false;
        if (!arguments_has(arguments, "json"))
            print_report(report);
    }
    if (arguments_has(arguments, "json"))
        print_json(json_incref(court.reports));
    return true;
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"at", "STEP", "Where to evaluate the expressions and look back from. Default: failure.",
         0},
        {"reads", NULL, "Also list every access between the write and STEP.", 0},
        {"tid", "TID", "Evaluate them in this thread. Default: the first that has the names.", 0},
        {"pid", "PID", "In a thread of this process.", 0},
        {"frame", "N", "In this frame, as `where` numbers them.", 0},
        OPTION_JSON,
        {0},
    },
};

const struct command blame_command = {
    .name = "blame",
    .summary = "Find who last wrote a value",
    .description =
        "For each C expression, of any size, shows the step, thread and line of the last "
        "write, and where the other threads were then. Writes by the kernel count, and "
        "by other processes through shared memory. " STEP_HELP,
    .examples = "rewind blame last --at failure 'p->queue'\n"
                "rewind blame last --at 1200 'accounts[3]' total --reads\n"
                "rewind blame last --at end '*(long *)0x4c6f40'",
    .operands = OPERANDS_RUN,
    .more_operands = "EXPR...",
    .groups = {&options, &execution_options},
    .executes = true,
    .main = blame_main,
};
