#include "cli/commands/commands.h"
#include "cli/common/stored_run.h"
#include "cli/guest_files.h"
#include "cli/options/execution.h"
#include "cli/print.h"
#include "debug/stack/focus.h"
#include "debug/stack/goroutines.h"
#include "debug/values/expression.h"
#include "report/run/summary.h"
#include "report/stack/json.h"
#include "report/stack/text.h"
#include "run/seek.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum { DEFAULT_CONTEXT = 3, MAX_CONTEXT = 100000 };

/* A zeroed one is empty. */
struct where_request {
    struct step_reference at;
    struct string_list expressions;
    bool json, all, kernel;
    struct stack_style style;
};

/* A zeroed one is empty. */
struct where_answer {
    struct run_record record;
    struct trace *trace;
    struct symbols *symbols;
    struct view view;
    struct stack stack; /* empty if only the kernel is there to show */
    struct stack kernel;
    json_t *values;
};

static void answer_free(struct where_answer *answer) {
    json_decref(answer->values);
    stack_free(&answer->kernel);
    stack_free(&answer->stack);
    view_close(&answer->view);
    symbols_destroy_at(&answer->symbols);
    trace_close(answer->trace);
    record_free(&answer->record);
}

static bool read_request(struct where_request *out, const struct arguments *arguments,
                         struct error *err) {
    uint64_t around = DEFAULT_CONTEXT;
    if (!step_reference_read(&out->at, arguments, err) ||
        !arguments_number(arguments, "context", 0, MAX_CONTEXT, &around, err))
        return false;
    out->expressions = arguments_list(arguments, "print");
    out->json = arguments_has(arguments, "json");
    out->all = arguments_has(arguments, "all");
    out->kernel = arguments_has(arguments, "kernel");
    out->style = (struct stack_style){out->at.frame, (unsigned)around, true,
                                      arguments_has(arguments, "full")};
    return true;
}

static void request_free(struct where_request *request) {
    step_reference_free(&request->at);
    string_list_free(&request->expressions);
}

static bool find_stack(struct where_answer *answer, const struct where_request *request,
                       struct error *err) {
    uint32_t tid = request->at.tid;
    if ((!tid && !focus_thread(&tid, &answer->view, answer->trace, request->at.pid, err)) ||
        !stack_read(&answer->stack, &answer->view, tid, err))
        return false;
    if (request->at.pid && answer->stack.task.pid != request->at.pid)
        return error_set(err, "thread %u belongs to process %u, not %u", tid,
                         answer->stack.task.pid, request->at.pid);
    return true;
}

static bool find_kernel(struct where_answer *answer, const struct guest_task *task,
                        struct error *err) {
    AUTO_FREE char *debug_file = guest_files_find_symbols();
    return stack_read_kernel(&answer->kernel, &answer->view, task, debug_file, err) ||
           guest_files_explain_symbols(&answer->record, err);
}

/* Where the command has no thread, as after a panic, there is still the kernel. */
static bool find_frames(struct where_answer *answer, const struct where_request *request,
                        struct error *err) {
    bool panic = answer->record.ending.outcome.kind == OUTCOME_PANIC &&
                 view_position(&answer->view).step == answer->record.ending.steps;
    bool any = !request->at.tid && !request->at.pid;
    if (any && panic)
        return find_kernel(answer, NULL, err);
    if (!find_stack(answer, request, err))
        return any && request->kernel && err->code == ESRCH && find_kernel(answer, NULL, err);
    size_t count = answer->stack.count - answer->stack.own;
    if (request->style.frame >= count)
        return error_set(err, "thread %u has only frames 0 to %zu", answer->stack.task.tid,
                         count - 1);
    return !request->kernel || find_kernel(answer, &answer->stack.task, err);
}

static bool evaluate(struct where_answer *answer, const struct where_request *request,
                     struct error *err) {
    const struct stack *stack = answer->stack.count ? &answer->stack : &answer->kernel;
    size_t frame = request->at.has_frame ? stack->own + request->style.frame : EXPRESSION_ANY_FRAME;
    answer->values = json_array();
    for (size_t i = 0; i < request->expressions.count; i++) {
        const char *text = request->expressions.items[i];
        AUTO_EVALUATION struct evaluation value = {0};
        if (!stack->count)
            return error_set(err, "there is no frame in which to evaluate '%s'", text);
        if (!expression_evaluate(&value, stack, frame, text, err))
            return false;
        json_array_append_new(
            answer->values,
            json_pack("{s:o, s:o, s:o, s:o, s:o}", "expression", json_of_text(text), "type",
                      json_of_text(value.type), "value", json_of_text(value.text), "address",
                      value.in_memory ? json_of_address(value.address) : json_null(), "size",
                      json_of_number(value.size)));
    }
    return true;
}

static json_t *thread_json(const struct where_answer *answer, const struct where_request *request,
                           const struct stack *stack) {
    const struct stack_style *style = &request->style;
    json_t *thread = stack_json(stack, style->around, style->every_frame ? SIZE_MAX : style->frame);
    AUTO_FREE char *event =
        focus_explain(answer->trace, view_position(&answer->view), stack->task.tid);
    json_object_set_new(thread, "event", json_of_text(event));
    return thread;
}

struct goroutine_list {
    json_t *items;
    unsigned around;
};

static void add_goroutine(void *context, const struct goroutine *goroutine) {
    const struct goroutine_list *list = context;
    json_t *item = stack_json(&goroutine->stack, list->around, 0);
    json_object_del(item, "tid");
    json_object_del(item, "name");
    json_object_set_new(item, "goroutine", json_of_number(goroutine->number));
    json_object_set_new(item, "state", json_of_text(goroutine->state));
    json_array_append_new(list->items, item);
}

static bool add_threads(json_t *object, const struct where_answer *answer,
                        const struct where_request *request, struct error *err) {
    AUTO_BUFFER struct buffer list = {0};
    if (!guest_tasks(answer->view.guest, &list, err))
        return false;
    const struct guest_task *tasks = (const struct guest_task *)list.data;
    size_t count = BUFFER_COUNT(&list, *tasks);
    json_t *threads = json_array();
    struct goroutine_list goroutines = {json_array(), request->style.around};
    json_object_set_new(object, "threads", threads);
    json_object_set_new(object, "goroutines", goroutines.items);
    for (size_t i = 0; i < count; i++) {
        AUTO_STACK struct stack stack = {0};
        if (!tasks[i].page_table || (request->at.pid && tasks[i].pid != request->at.pid))
            continue;
        if (!stack_read_task(&stack, &answer->view, &tasks[i], err))
            return false;
        json_array_append_new(threads, thread_json(answer, request, &stack));
        if (i + 1 == count || tasks[i + 1].pid != tasks[i].pid)
            goroutines_visit(&answer->view, &stack, add_goroutine, &goroutines);
    }
    return true;
}

static bool print_as_json(const struct where_answer *answer, const struct where_request *request,
                          struct error *err) {
    json_t *object = answer->stack.count
                         ? thread_json(answer, request, &answer->stack)
                         : json_pack("{s:i, s:i, s:o}", "pid", 0, "tid", 0, "frames",
                                     stack_json_places(&answer->kernel, 0, answer->kernel.count));
    struct position position = view_position(&answer->view);
    json_object_set_new(object, "run", summary_json_id(&answer->record));
    json_object_set_new(object, "step", json_of_number(position.step));
    json_object_set_new(object, "after_step", json_of_number(position.instructions));
    json_object_set(object, "values", answer->values);
    if (request->kernel)
        json_object_set_new(object, "kernel_frames",
                            stack_json_places(&answer->kernel, 0, answer->kernel.count));
    if (request->all && !add_threads(object, answer, request, err)) {
        json_decref(object);
        return false;
    }
    print_json(object);
    return true;
}

static void print_values(const json_t *values) {
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        print_escaped(stdout, json_string_value(json_object_get(value, "expression")));
        printf(" = %s\n", json_string_value(json_object_get(value, "value")));
    }
}

static bool print_as_text(const struct where_answer *answer, const struct where_request *request,
                          struct error *err) {
    const struct stack *stack = &answer->stack;
    struct position position = view_position(&answer->view);
    AUTO_FREE char *step = position_format(position);
    AUTO_BUFFER struct buffer text = {0};
    /* In a hang no one thread is the answer. */
    enum outcome_kind outcome = answer->record.ending.outcome.kind;
    bool hang = (outcome == OUTCOME_DEADLOCK || outcome == OUTCOME_TIMEOUT) &&
                position.step == answer->record.ending.steps && !request->at.tid &&
                !request->kernel && !request->at.has_frame;
    buffer_format(&text, "step %s, ", step);
    if (!stack->count) {
        buffer_format(&text, "in the kernel\n");
        stack_text(&text, &answer->kernel, &request->style);
    } else if (request->all || hang) {
        buffer_format(&text, "every thread\n\n");
        if (!stack_text_threads(&text, &answer->view, answer->trace, request->at.pid,
                                &request->style, err))
            return false;
    } else {
        AUTO_FREE char *event = focus_explain(answer->trace, position, stack->task.tid);
        stack_text_heading(&text, &stack->task, event);
        stack_text_kernel(&text, &answer->kernel);
        stack_text(&text, stack, &request->style);
    }
    fwrite(text.data, 1, text.size, stdout);
    return true;
}

static bool where_main(struct session *session, const struct arguments *arguments,
                       int *status UNUSED, struct error *err) {
    CLEANUP(request_free) struct where_request request = {0};
    struct position position;
    CLEANUP(answer_free) struct where_answer answer = {0};
    if (!read_request(&request, arguments, err) ||
        !stored_run_load(&answer.record, session, &request.at.run, "look into", err) ||
        !record_open_trace(&answer.trace, session->store, &answer.record, err))
        return false;
    answer.symbols = symbols_create(&session->context, &answer.record);
    symbols_include_servers(answer.symbols);
    if (request.style.every_frame)
        symbols_include_runtimes(answer.symbols);
    if (!focus_parse_step(&position, request.at.step, answer.symbols, answer.trace, &answer.record,
                          err) ||
        !view_seek(&answer.view, answer.symbols, position, err) ||
        !find_frames(&answer, &request, err) || !evaluate(&answer, &request, err))
        return false;
    seek_look_ahead(&session->context, &answer.record, position);
    if (request.json)
        return print_as_json(&answer, &request, err);
    if (json_array_size(answer.values) == 0)
        return print_as_text(&answer, &request, err);
    print_values(answer.values);
    return true;
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"tid", "TID",
         .help = "Show this thread, whether or not it is running. Default: the thread that the "
                 "step is about."},
        {"pid", "PID", .help = "Show a thread of this process."},
        {"all", .letter = 'a',
         .help = "Show every thread, and every goroutine that is not on a thread."},
        {"frame", "N",
         .help = "Show the source and the local variables of this frame. Default: 0."},
        {"full", .help = "Show the source and the local variables of every frame, and also look "
                         "for libc's debug files."},
        {"context", "N",
         .help = "Show N lines of source before and after the frame's line. Default: 3."},
        {"kernel", .help = "Also show where the thread is in the kernel."},
        {"print", "EXPR", .letter = 'p',
         .help = "Print the value of this C expression instead of the stack. May be repeated."},
        OPTION_JSON,
        {0},
    },
};

const struct command where_command = {
    .name = "where",
    .summary = "Show a thread's line, callers and variables at a step",
    .description = "Shows where a thread was at a step: the innermost frame of the program's own "
                   "code, with its source, arguments and local variables, and then its callers. At "
                   "the end of a run that hung, it shows every thread." STEP_HELP,
    .examples = "rewind where last failure\n"
                "rewind where last 1200 --tid 103 --frame 1\n"
                "rewind where last failure --print 'p->queue' --print '*p'",
    .operand = &run_operand,
    .more_operands = "STEP",
    .groups = {&options, &execution_options},
    .executes = true,
    .main = where_main,
};
