#include "cli/kernel_symbols.h"
#include "cli/look.h"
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

struct question {
    const struct arguments *arguments;
    uint32_t pid, tid; /* or 0 */
    bool json, all, kernel;
    struct stack_style style;
};

/* A zeroed one is empty. */
struct answer {
    struct run_record record;
    struct trace *trace;
    struct symbols *symbols;
    struct view view;
    struct stack stack; /* empty if only the kernel is there to show */
    struct stack kernel;
    json_t *values;
};

static void answer_free(struct answer *answer) {
    json_decref(answer->values);
    stack_free(&answer->kernel);
    stack_free(&answer->stack);
    view_close(&answer->view);
    symbols_destroy_at(&answer->symbols);
    trace_close(answer->trace);
    record_free(&answer->record);
}

static bool read_question(struct question *out, const struct arguments *arguments,
                          struct error *err) {
    uint64_t pid = 0;
    uint64_t tid = 0;
    uint64_t frame = 0;
    uint64_t around = DEFAULT_CONTEXT;
    if (!arguments_number(arguments, "pid", 1, INT32_MAX, &pid, err) ||
        !arguments_number(arguments, "tid", 1, INT32_MAX, &tid, err) ||
        !arguments_number(arguments, "frame", 0, INT32_MAX, &frame, err) ||
        !arguments_number(arguments, "context", 0, MAX_CONTEXT, &around, err))
        return false;
    *out = (struct question){
        .arguments = arguments,
        .pid = (uint32_t)pid,
        .tid = (uint32_t)tid,
        .json = arguments_has(arguments, "json"),
        .all = arguments_has(arguments, "all"),
        .kernel = arguments_has(arguments, "kernel"),
        .style = {frame, (unsigned)around, true, arguments_has(arguments, "full")},
    };
    return true;
}

static bool find_stack(struct answer *answer, const struct question *question, struct error *err) {
    uint32_t tid = question->tid;
    if ((!tid && !focus_thread(&tid, &answer->view, answer->trace, question->pid, err)) ||
        !stack_read(&answer->stack, &answer->view, tid, err))
        return false;
    if (question->pid && answer->stack.task.pid != question->pid)
        return error_set(err, "thread %u belongs to process %u, not %u", tid,
                         answer->stack.task.pid, question->pid);
    return true;
}

static bool find_kernel(struct answer *answer, const struct guest_task *task, struct error *err) {
    AUTO_FREE char *debug_file = kernel_symbols_find();
    return stack_read_kernel(&answer->kernel, &answer->view, task, debug_file, err) ||
           kernel_symbols_explain(&answer->record, err);
}

/* Where the command has no thread, as after a panic, there is still the kernel. */
static bool find_frames(struct answer *answer, const struct question *question, struct error *err) {
    bool panic = answer->record.ending.outcome.kind == OUTCOME_PANIC &&
                 view_position(&answer->view).step == answer->record.ending.steps;
    bool any = !question->tid && !question->pid;
    if (any && panic)
        return find_kernel(answer, NULL, err);
    if (!find_stack(answer, question, err))
        return any && question->kernel && err->code == ESRCH && find_kernel(answer, NULL, err);
    size_t count = answer->stack.count - answer->stack.own;
    if (question->style.frame >= count)
        return error_set(err, "thread %u has only frames 0 to %zu", answer->stack.task.tid,
                         count - 1);
    return !question->kernel || find_kernel(answer, &answer->stack.task, err);
}

static bool evaluate(struct answer *answer, const struct question *question, struct error *err) {
    const struct stack *stack = answer->stack.count ? &answer->stack : &answer->kernel;
    size_t frame = arguments_has(question->arguments, "frame") ? stack->own + question->style.frame
                                                               : EXPRESSION_ANY_FRAME;
    size_t index = 0;
    answer->values = json_array();
    for (const char *text; (text = arguments_next(question->arguments, "print", &index));) {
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

static json_t *thread_json(const struct answer *answer, const struct question *question,
                           const struct stack *stack) {
    const struct stack_style *style = &question->style;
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

static bool add_threads(json_t *object, const struct answer *answer,
                        const struct question *question, struct error *err) {
    AUTO_BUFFER struct buffer list = {0};
    if (!guest_tasks(answer->view.guest, &list, err))
        return false;
    const struct guest_task *tasks = (const struct guest_task *)list.data;
    size_t count = BUFFER_COUNT(&list, *tasks);
    json_t *threads = json_array();
    struct goroutine_list goroutines = {json_array(), question->style.around};
    json_object_set_new(object, "threads", threads);
    json_object_set_new(object, "goroutines", goroutines.items);
    for (size_t i = 0; i < count; i++) {
        AUTO_STACK struct stack stack = {0};
        if (!tasks[i].page_table || (question->pid && tasks[i].pid != question->pid))
            continue;
        if (!stack_read_task(&stack, &answer->view, &tasks[i], err))
            return false;
        json_array_append_new(threads, thread_json(answer, question, &stack));
        if (i + 1 == count || tasks[i + 1].pid != tasks[i].pid)
            goroutines_visit(&answer->view, &stack, add_goroutine, &goroutines);
    }
    return true;
}

static bool print_as_json(const struct answer *answer, const struct question *question,
                          struct error *err) {
    json_t *object = answer->stack.count
                         ? thread_json(answer, question, &answer->stack)
                         : json_pack("{s:i, s:i, s:o}", "pid", 0, "tid", 0, "frames",
                                     stack_json_places(&answer->kernel, 0, answer->kernel.count));
    struct position position = view_position(&answer->view);
    json_object_set_new(object, "run", summary_json_id(&answer->record));
    json_object_set_new(object, "step", json_of_number(position.step));
    json_object_set_new(object, "after_step", json_of_number(position.instructions));
    json_object_set(object, "values", answer->values);
    if (question->kernel)
        json_object_set_new(object, "kernel_frames",
                            stack_json_places(&answer->kernel, 0, answer->kernel.count));
    if (question->all && !add_threads(object, answer, question, err)) {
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

static bool print_as_text(const struct answer *answer, const struct question *question,
                          struct error *err) {
    const struct stack *stack = &answer->stack;
    struct position position = view_position(&answer->view);
    AUTO_FREE char *step = position_format(position);
    AUTO_BUFFER struct buffer text = {0};
    /* In a hang no one thread is the answer. */
    enum outcome_kind outcome = answer->record.ending.outcome.kind;
    bool hang = (outcome == OUTCOME_DEADLOCK || outcome == OUTCOME_TIMEOUT) &&
                position.step == answer->record.ending.steps && !question->tid &&
                !question->kernel && !arguments_has(question->arguments, "frame");
    buffer_format(&text, "step %s, ", step);
    if (!stack->count) {
        buffer_format(&text, "in the kernel\n");
        stack_text(&text, &answer->kernel, &question->style);
    } else if (question->all || hang) {
        buffer_format(&text, "every thread\n\n");
        if (!stack_text_threads(&text, &answer->view, answer->trace, question->pid,
                                &question->style, err))
            return false;
    } else {
        AUTO_FREE char *event = focus_explain(answer->trace, position, stack->task.tid);
        stack_text_heading(&text, &stack->task, event);
        stack_text_kernel(&text, &answer->kernel);
        stack_text(&text, stack, &question->style);
    }
    fwrite(text.data, 1, text.size, stdout);
    return true;
}

static bool where_main(struct session *session, const struct arguments *arguments,
                       int *status UNUSED, struct error *err) {
    struct question question;
    struct position position;
    CLEANUP(answer_free) struct answer answer = {0};
    if (!read_question(&question, arguments, err) ||
        !session_load_run(session, arguments, "look into", &answer.record, err) ||
        !record_open_trace(&answer.trace, session->store, &answer.record, err))
        return false;
    answer.symbols = symbols_create(&session->context, &answer.record);
    symbols_include_servers(answer.symbols);
    if (question.style.every_frame)
        symbols_include_runtimes(answer.symbols);
    if (!focus_parse_step(&position, arguments->operands.items[1], answer.symbols, answer.trace,
                          &answer.record, err) ||
        !view_seek(&answer.view, answer.symbols, position, err) ||
        !find_frames(&answer, &question, err) || !evaluate(&answer, &question, err))
        return false;
    seek_look_ahead(&session->context, &answer.record, position);
    if (question.json)
        return print_as_json(&answer, &question, err);
    if (json_array_size(answer.values) == 0)
        return print_as_text(&answer, &question, err);
    print_values(answer.values);
    return true;
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"tid", "TID", "This thread, running or not. Default: the one that the step is about.", 0},
        {"pid", "PID", "A thread of this process.", 0},
        {"all", NULL, "Every thread, and every goroutine that is on none.", 'a'},
        {"frame", "N", "Show the source and locals of this frame. Default 0.", 0},
        {"full", NULL, "Show them for every frame, and look for libc's debug files too.", 0},
        {"context", "N", "Lines of source before and after the frame's. Default 3.", 0},
        {"kernel", NULL, "Also show where the thread is in the kernel.", 0},
        {"print", "EXPR", "Print this C expression instead of the stack. May be repeated.", 'p'},
        OPTION_JSON,
        {0},
    },
};

const struct command where_command = {
    .name = "where",
    .summary = "Show a thread's line, callers and variables at a step",
    .description = "Shows the innermost frame of the program's own code, with its source, "
                   "arguments and locals, and its callers. At the end of a hang it shows every "
                   "thread. " STEP_HELP,
    .examples = "rewind where last failure\n"
                "rewind where last 1200 --tid 103 --frame 1\n"
                "rewind where last failure --print 'p->queue' --print '*p'",
    .operands = OPERANDS_RUN,
    .more_operands = "STEP",
    .groups = {&options, &execution_options},
    .executes = true,
    .main = where_main,
};
