#include "report/stack/blame.h"

#include "debug/stack/details.h"
#include "debug/symbols/process.h"
#include "report/stack/json.h"
#include "run/inspect.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ACCESSES = 1000, MAX_OTHERS = 64, MAX_VALUE_SIZE = 1 << 20 };

static void add_position(json_t *object, struct position position) {
    AUTO_FREE char *text = position_format(position);
    json_object_set_new(object, "step", json_of_number(position.step));
    json_object_set_new(object, "at", json_string(text));
}

/* A thread and its own line. One that has no stack any more has only its ids. */
static json_t *describe_thread(const struct view *view, const struct guest_task *task,
                               bool in_full) {
    AUTO_STACK struct stack stack;
    struct error ignored;
    bool has_stack = stack_read_task(&stack, view, task, &ignored);
    json_t *object = has_stack ? stack_json_frame(&stack.frames[stack.own], -1)
                               : json_pack("{s:n, s:n, s:n}", "function", "file", "line");
    json_object_update_new(
        object, json_pack("{s:I, s:I, s:o, s:s}", "pid", (json_int_t)task->pid, "tid",
                          (json_int_t)task->tid, "name",
                          json_of_text(has_stack ? stack_thread_name(&stack) : task->name), "state",
                          guest_state_name(task->state)));
    if (has_stack && stack.own)
        json_object_set_new(object, "inside", json_of_text(stack.frames[stack.own - 1].function));
    if (has_stack && in_full) {
        AUTO_EXCERPT struct excerpt excerpt;
        frame_excerpt(&excerpt, &stack.frames[stack.own], 0);
        json_object_set_new(object, "text",
                            json_of_text(excerpt.lines.count ? *excerpt.lines.items : NULL));
        json_object_set_new(object, "frames", stack_json_places(&stack, stack.own, stack.count));
    }
    return object;
}

/* With `rip` not 0, the thread is described as having been there. */
static json_t *describe_running(const struct view *view, uint64_t rip, bool in_full) {
    struct guest_task task = {0};
    guest_on_cpu(view->guest, &task.pid, &task.tid);
    guest_find_task(view->guest, task.tid, &task);
    task.user.rip = rip ? rip : task.user.rip;
    json_t *object = describe_thread(view, &task, in_full);
    add_position(object, view_position(view));
    return object;
}

/* A runtime has many threads that are in none of the program's code, such as its compilers. */
static bool is_runtimes_own(const struct view *view, const struct guest_task *task) {
    AUTO_STACK struct stack stack;
    struct error ignored;
    return stack_read_task(&stack, view, task, &ignored) && stack.process->language &&
           stack.frames[stack.own].rank <= RANK_SYSTEM;
}

static json_t *describe_others(const struct view *view, uint32_t owner) {
    AUTO_BUFFER struct buffer list = {0};
    struct error ignored;
    uint32_t pid = 0;
    uint32_t tid = 0;
    json_t *others = json_array();
    guest_on_cpu(view->guest, &pid, &tid);
    guest_tasks(view->guest, &list, &ignored);
    const struct guest_task *tasks = (const struct guest_task *)list.data;
    for (size_t i = 0; i < BUFFER_COUNT(&list, *tasks) && json_array_size(others) < MAX_OTHERS; i++)
        if (tasks[i].tid != tid && (tasks[i].pid == pid || tasks[i].pid == owner) &&
            !is_runtimes_own(view, &tasks[i]))
            json_array_append_new(others, describe_thread(view, &tasks[i], false));
    return others;
}

/* The owner may not have that memory yet, as before a fork, but the writer does. */
static json_t *describe_value(const struct view *view, const struct blame_query *query) {
    const struct blame_subject *subject = &query->subject;
    uint64_t theirs = query->blame.address - query->blame.offset;
    if (subject->size > MAX_VALUE_SIZE)
        return json_null();

    AUTO_FREE uint8_t *bytes = memory_new(subject->size, 1);
    if (guest_read(view->guest, subject->pid, subject->address, bytes, subject->size) !=
            subject->size &&
        guest_read(view->guest, 0, theirs, bytes, subject->size) != subject->size)
        return json_null();
    AUTO_STACK struct stack writer = {0};
    struct error ignored;
    if (query->value.model)
        stack_read(&writer, view, 0, &ignored);
    AUTO_FREE char *text = evaluation_format(&query->value, writer.process, bytes);
    return json_of_text(text);
}

struct access_list {
    const struct view *view;
    json_t *items;
    uint64_t count;
};

static void add_access(void *context, const struct blame_access *access) {
    struct access_list *list = context;
    if (list->count++ >= MAX_ACCESSES)
        return;
    json_t *item = describe_running(list->view, access->by_kernel ? 0 : access->rip, false);
    json_object_set_new(item, "access", json_string(access->written ? "write" : "read"));
    json_object_set_new(item, "kernel", json_boolean(access->by_kernel));
    json_array_append_new(list->items, item);
}

bool blame_report_json(json_t **out, const struct blame_query *query, struct timeline *timeline,
                       const struct view *view, uint64_t reads_until, struct error *err) {
    const struct blame *blame = &query->blame;
    const struct evaluation *value = &query->value;
    bool written = blame->verdict == BLAME_WRITTEN;
    json_t *report =
        json_pack("{s:o, s:o, s:o, s:o, s:o, s:b, s:n, s:n, s:n, s:n, s:n, s:n}", "expression",
                  json_of_text(query->expression), "type", json_of_text(value->type), "value",
                  json_of_text(value->text), "value_address", json_of_address(value->address),
                  "size", json_of_number(value->size), "written", written, "step", "pid", "tid",
                  "function", "file", "line");
    *out = report;
    json_object_set_new(report, "asked", json_of_text(query->asked));
    if (written) {
        json_object_update_new(report, describe_running(view, 0, true));
        json_object_update_new(report, json_pack("{s:b, s:I, s:o, s:o}", "kernel", blame->by_kernel,
                                                 "byte", (json_int_t)blame->offset, "before",
                                                 describe_value(view, query), "others",
                                                 describe_others(view, query->subject.pid)));
    }
    if (!reads_until)
        return true;
    struct access_list list = {view, json_array(), 0};
    json_object_set_new(report, "reads", list.items);
    bool ok = blame_visit_accesses(blame, timeline, view->guest, &query->subject, reads_until,
                                   add_access, &list, err);
    json_object_set_new(report, "read_count", json_of_number(list.count));
    return ok;
}

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static long long number_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static void say_field(struct buffer *out, const char *before, const json_t *object,
                      const char *key) {
    if (!text_of(object, key))
        return;
    buffer_format(out, "%s", before);
    text_escape(out, text_of(object, key), strlen(text_of(object, key)));
}

static void say_place(struct buffer *out, const json_t *place) {
    say_field(out, " in ", place, text_of(place, "function") ? "function" : "address");
    say_field(out, text_of(place, "file") ? " at " : " of ", place,
              text_of(place, "file") ? "file" : "module");
    if (text_of(place, "file"))
        buffer_format(out, ":%lld", number_of(place, "line"));
    say_field(out, ", inside ", place, "inside");
    buffer_format(out, "\n");
}

static void say_actor(struct buffer *out, const json_t *actor) {
    bool by_kernel = json_is_true(json_object_get(actor, "kernel"));
    if (!number_of(actor, "tid")) {
        buffer_format(out, by_kernel ? "the kernel" : "a process that is not the command's");
        return;
    }
    buffer_format(out, "%sthread %lld", by_kernel ? "the kernel for " : "",
                  number_of(actor, "tid"));
    say_field(out, " (", actor, "name");
    buffer_format(out, ") of process %lld", number_of(actor, "pid"));
}

static void say_write(struct buffer *out, const json_t *report) {
    const json_t *others = json_object_get(report, "others");
    const char *text = text_of(report, "text");
    buffer_format(out, "  last written at step %s by ", text_of(report, "at"));
    say_actor(out, report);
    buffer_format(out, "\n   ");
    say_place(out, report);
    if (text) {
        buffer_format(out, "    %5lld  ", number_of(report, "line"));
        text += strspn(text, " \t");
        text_escape_line(out, text, strlen(text));
        buffer_format(out, "\n");
    }
    if (text_of(report, "before"))
        buffer_format(out, "  before that it was %s\n", text_of(report, "before"));
    for (size_t i = 0; i < json_array_size(others); i++) {
        buffer_format(out, "%s    ", i ? "" : "  meanwhile:\n");
        say_actor(out, json_array_get(others, i));
        buffer_format(out, " was %s", text_of(json_array_get(others, i), "state"));
        say_place(out, json_array_get(others, i));
    }
}

static void say_reads(struct buffer *out, const json_t *reads, uint64_t count) {
    buffer_format(out, "  %llu access%s since%s\n", (unsigned long long)count,
                  count == 1 ? "" : "es", count ? ":" : "");
    for (size_t i = 0; i < json_array_size(reads); i++) {
        const json_t *access = json_array_get(reads, i);
        buffer_format(out, "    step %s: %s by ", text_of(access, "at"), text_of(access, "access"));
        say_actor(out, access);
        say_place(out, access);
    }
    if (count > json_array_size(reads))
        buffer_format(out, "    (only the first %d are listed)\n", MAX_ACCESSES);
}

void blame_report_text(struct buffer *out, const json_t *report) {
    if (!json_equal(json_object_get(report, "asked"), json_object_get(report, "expression"))) {
        say_field(out, "", report, "asked");
        say_field(out, " cannot be read, because ", report, "expression");
        buffer_format(out, " leads nowhere:\n");
    }
    say_field(out, "", report, "expression");
    buffer_format(out, " = %s\n", text_of(report, "value"));
    if (json_is_true(json_object_get(report, "written")))
        say_write(out, report);
    else
        buffer_format(out, "  never written: it is as it was when its memory was mapped\n");
    if (json_object_get(report, "reads"))
        say_reads(out, json_object_get(report, "reads"), (uint64_t)number_of(report, "read_count"));
}
