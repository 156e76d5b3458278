#include "debug/python/tasks.h"

#include "base/u64_map.h"
#include "debug/python/attributes.h"
#include "debug/python/locals.h"
#include "debug/python/mixed_stack.h"
#include "debug/python/runtime.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define NATIVE_TASK "_asyncio.Task"

enum { MAX_TASKS = 1 << 16, MAX_TASK_WORDS = 40, MAX_NAMED = 8 };

struct task_parts {
    uint64_t waits_for, coroutine, name; /* in the order in which a native task has them */
};

/* No header has a native task, and its members differ between releases of one version. But the
 * last object in it has always been its context, just after these. */
static struct task_parts read_parts(const struct python *py, uint64_t task) {
    if (!python_is_a(py, task, NATIVE_TASK))
        return (struct task_parts){python_attribute(py, task, "_fut_waiter"),
                                   python_attribute(py, task, "_coro"),
                                   python_attribute(py, task, "_name")};
    struct task_parts parts = {0};
    /* The context of its first callback comes earlier, among the first three members. */
    int64_t first = py->layout.header_size + 3 * PYTHON_WORD;
    for (int64_t at = first; at < MAX_TASK_WORDS * PYTHON_WORD; at += PYTHON_WORD)
        if (python_is_a(py, python_word(py, task, at), "_contextvars.Context") ||
            python_is_a(py, python_word(py, task, at), "Context")) {
            python_read(py, task, at - (int64_t)sizeof parts, &parts, sizeof parts);
            break;
        }
    return parts;
}

/* Since 3.12 a task that was given no name keeps only its number. */
static char *read_name(const struct python *py, uint64_t name) {
    int64_t number = 0;
    return python_int_value(py, name, &number) ? memory_format("Task-%" PRId64, number)
                                               : python_text(py, name);
}

struct found_task {
    struct task_parts parts;
    char *name; /* or NULL */
};

struct task_list {
    const struct python *py;
    struct buffer tasks; /* of struct found_task */
    struct u64_map seen;
};

static bool add_task(struct task_list *list, uint64_t task) {
    if ((*u64_map_at(&list->seen, task))++ == 0) {
        struct task_parts parts = read_parts(list->py, task);
        struct found_task found = {parts, read_name(list->py, parts.name)};
        buffer_append(&list->tasks, &found, sizeof found);
    }
    return list->seen.count < MAX_TASKS;
}

static bool add_member(void *context, const struct python_item *item) {
    struct task_list *list = context;
    const struct python *py = list->py;
    bool is_weak = python_is_a(py, item->value, "weakref.ReferenceType") ||
                   python_is_a(py, item->value, "weakref");
    return add_task(list, is_weak ? PYTHON_FIELD(py, item->value, weakref_object) : item->value);
}

/* Since 3.14 each thread has a ring of its native tasks, linked through what follows the context.
 */
static void add_ring(struct task_list *list, uint64_t thread) {
    enum { LINK_AFTER_HEADER = 136 };
    const struct python *py = list->py;
    uint64_t link = PYTHON_FIELD(py, thread, thread_tasks);
    for (size_t i = 0; link && i < MAX_TASKS; i++, link = python_word(py, link, 0)) {
        uint64_t task = link - LINK_AFTER_HEADER - (uint64_t)py->layout.header_size;
        if (link == thread + (uint64_t)py->layout.thread_tasks ||
            !python_is_a(py, task, NATIVE_TASK) || !add_task(list, task))
            return;
    }
}

static void list_tasks(struct task_list *list) {
    static const char *const registries[] = {"_all_tasks", "_scheduled_tasks", "_eager_tasks"};
    const struct python *py = list->py;
    AUTO_BUFFER struct buffer threads = {0};
    python_threads(py, &threads);
    uint64_t interpreter = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&threads, uint64_t); i++) {
        uint64_t thread = ((const uint64_t *)threads.data)[i];
        add_ring(list, thread);
        if (interpreter == PYTHON_FIELD(py, thread, thread_interpreter))
            continue;
        interpreter = PYTHON_FIELD(py, thread, thread_interpreter);
        for (size_t j = 0; j < ARRAY_LENGTH(registries); j++) {
            uint64_t set = python_module_global(py, thread, "asyncio.tasks", registries[j]);
            python_visit(py, python_is_set(py, set) ? set : python_attribute(py, set, "data"),
                         add_member, list);
        }
    }
}

/* The frame of a coroutine or a generator, or 0 unless it is waiting to be resumed. */
static uint64_t suspended_frame(const struct python *py, uint64_t object) {
    static const char *const wrappers[] = {"coroutine_wrapper", "async_generator_asend",
                                           "async_generator_athrow"};
    for (size_t i = 0; i < ARRAY_LENGTH(wrappers); i++)
        if (python_is_a(py, object, wrappers[i]))
            object = PYTHON_FIELD(py, object, header_size);
    if (!python_is_a(py, object, "coroutine") && !python_is_a(py, object, "generator") &&
        !python_is_a(py, object, "async_generator"))
        return 0;
    if (py->minor >= 11)
        return (int8_t)python_byte(py, object, py->layout.generator_state) < 0
                   ? object + (uint64_t)py->layout.generator_frame
                   : 0;
    uint64_t frame = PYTHON_FIELD(py, object, generator_frame);
    bool suspended = py->minor == 10 ? (int8_t)python_byte(py, frame, py->layout.frame_state) < 0
                                     : PYTHON_FIELD(py, frame, frame_stack_end) != 0;
    return suspended ? frame : 0;
}

/* That is on top of the frame's stack of values. */
static uint64_t awaited_by(const struct python *py, const struct python_frame *frame) {
    uint64_t locals = frame->address + (uint64_t)py->layout.frame_locals;
    uint64_t bottom = locals + python_local_count(py, frame->code) * PYTHON_WORD;
    uint64_t depth = (uint64_t)python_int32(py, frame->address, py->layout.frame_stack_depth);
    uint64_t end = py->layout.frame_stack_end != PYTHON_NO_OFFSET
                       ? PYTHON_FIELD(py, frame->address, frame_stack_end)
                       : (py->minor == 10 ? bottom : locals) + depth * PYTHON_WORD;
    return end > bottom ? python_untag(python_word(py, end, -PYTHON_WORD)) : 0;
}

static void add_frames(struct stack *stack, struct frame_state *host, uint64_t coroutine) {
    const struct python *py = python_of(stack->process);
    struct python_frame frame;
    while (python_frame_read(py, suspended_frame(py, coroutine), &frame)) {
        stack->truncated = stack->count == STACK_MAX_CALLS;
        if (stack->truncated || !python_insert_frame(stack, 0, host, &frame))
            return;
        coroutine = awaited_by(py, &frame);
    }
}

struct name_list {
    const struct python *py;
    struct buffer *out;
    size_t count;
};

/* A task that has finished has no frame left, and is not waited for. */
static bool add_name(void *context, const struct python_item *item) {
    struct name_list *names = context;
    struct task_parts parts = read_parts(names->py, item->value);
    AUTO_FREE char *name = read_name(names->py, parts.name);
    if (!name || !suspended_frame(names->py, parts.coroutine))
        return true;
    buffer_format(names->out, "%s%s", names->count ? ", " : "",
                  names->count < MAX_NAMED ? name : "...");
    return ++names->count <= MAX_NAMED;
}

/* The call with which the task entered the standard library: "sleep", or "Queue.get". */
static void describe_call(const struct stack *stack, struct buffer *out) {
    const struct python *py = python_of(stack->process);
    size_t count = 0;
    while (count < stack->count && stack->frames[count].rank <= RANK_SYSTEM)
        count++;
    if (!count) {
        buffer_format(out, "a future");
        return;
    }
    const struct frame *frame = &stack->frames[count - 1];
    struct python_frame call = python_frame_of(frame);
    AUTO_BUFFER struct buffer locals = {0};
    python_locals(py, &call, &locals);
    const struct python_local *first = (const struct python_local *)locals.data;
    char room[PYTHON_TYPE_NAME_SIZE];
    if (first && python_text_is(py, first->item.key, "self"))
        buffer_format(out, "%s.",
                      python_type_name(py, PYTHON_FIELD(py, first->item.value, object_type), room));
    /* `async with lock` only calls the method that people know. */
    bool enters = count > 1 && strcmp(frame->function, "__aenter__") == 0;
    buffer_format(out, "%s", frame[-enters].function);
}

static void describe_wait(const struct stack *stack, uint64_t future, struct buffer *out) {
    const struct python *py = python_of(stack->process);
    if (!future || python_is_a(py, future, "NoneType")) {
        buffer_format(out, "runnable");
        return;
    }
    struct name_list names = {py, out, 0};
    buffer_format(out, "awaits ");
    add_name(&names, &(struct python_item){.value = future});
    python_visit(py, python_attribute(py, future, "_children"), add_name, &names);
    if (!names.count)
        describe_call(stack, out);
}

static int compare_names(const void *first, const void *second) {
    const struct found_task *a = first;
    const struct found_task *b = second;
    return strverscmp(a->name ? a->name : "", b->name ? b->name : "");
}

/* Returns whether the task is in any code but the standard library's. */
static bool read_stack(struct stack *out, const struct view *view, const struct stack *thread,
                       uint64_t coroutine) {
    struct frame_state *host = NULL;
    struct error ignored;
    if (!stack_start_empty(out, &host, view, &thread->task, &ignored))
        return false;
    add_frames(out, host, coroutine);
    stack_finish(out);
    return out->count && out->frames[out->own].rank > RANK_SYSTEM;
}

void python_visit_tasks(const struct view *view, const struct stack *thread, task_visitor *visit,
                        void *context) {
    struct task_list list = {.py = python_of(thread->process)};
    list_tasks(&list);
    struct found_task *found = (struct found_task *)list.tasks.data;
    size_t count = BUFFER_COUNT(&list.tasks, *found);
    if (count)
        qsort(found, count, sizeof *found, compare_names);
    for (size_t i = 0, shown = 0; i < count; i++) {
        struct language_task task = {.kind = "task", .name = found[i].name};
        if (read_stack(&task.stack, view, thread, found[i].parts.coroutine)) {
            AUTO_BUFFER struct buffer state = {0};
            describe_wait(&task.stack, found[i].parts.waits_for, &state);
            task.number = ++shown;
            task.state = (const char *)state.data;
            visit(context, &task);
        }
        stack_free(&task.stack);
        free(found[i].name);
    }
    buffer_free(&list.tasks);
    u64_map_free(&list.seen);
}
