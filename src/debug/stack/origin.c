#include "debug/stack/origin.h"

#include "debug/language/language.h"
#include "debug/reverse/timeline.h"
#include "debug/symbols/symbols_internal.h"

#include <stdlib.h>

/* One call of the program's may take many requests, each made when the one before has ended. */
enum { MAX_LINKS = 64 };

struct submission {
    const struct view *view;
    const struct event_loop_model *loop;
    uint32_t pid;
    uint64_t request, stream;
};

static uint64_t request_of(const struct stack *stack) {
    const struct language *language = stack->process->language;
    return language && language->loop && stack->frames[stack->own].rank != RANK_OWN
               ? language->loop->request_of(stack)
               : 0;
}

static bool is_submission(void *context, const struct timeline_hit *hit UNUSED) {
    const struct submission *wanted = context;
    struct engine_registers registers;
    uint32_t pid = 0;
    uint32_t tid = 0;
    machine_registers(runner_machine(wanted->view->runner), &registers);
    guest_on_cpu(wanted->view->guest, &pid, &tid);
    return pid == wanted->pid && wanted->loop->submitted(&registers) == wanted->request;
}

static bool is_making_stream(void *context, const struct timeline_hit *hit UNUSED) {
    const struct submission *wanted = context;
    AUTO_STACK struct stack stack;
    AUTO_BUFFER struct buffer list = {0};
    struct error ignored;
    if (!stack_read(&stack, wanted->view, 0, &ignored) || stack.task.pid != wanted->pid ||
        !stack.process->language || stack.frames[stack.own].rank != RANK_OWN)
        return false;
    wanted->loop->list_streams(&stack, &list);
    for (size_t i = 0; i < BUFFER_COUNT(&list, uint64_t); i++)
        if (((const uint64_t *)list.data)[i] == wanted->stream)
            return true;
    return false;
}

static char *copy_or_null(const char *text) {
    return text ? memory_copy_string(text) : NULL;
}

/* The frames get no handles, since the collector may have moved what those lead to. */
static void append_frames(struct stack *stack, const struct stack *submitter) {
    struct frame_state *host = stack->frames[stack->count - 1].state;
    for (size_t i = 0; i < submitter->count; i++) {
        const struct frame *from = &submitter->frames[i];
        if (!from->language)
            continue;
        struct frame *frame = stack_insert_frame(stack, stack->count, host);
        frame->address = from->address;
        frame->function = copy_or_null(from->function);
        frame->file = copy_or_null(from->file);
        frame->line = from->line;
        frame->inlined = from->inlined;
        frame->rank = from->rank;
        frame->submitted = true;
    }
}

static void adopt(struct stack *stack, const struct stack *submitter) {
    const struct frame *own = &submitter->frames[submitter->own];
    struct source_access current = {0};
    struct source_access previous = {0};
    if (own->language && own->language->accesses)
        own->language->accesses(own, &current, &previous);
    free(previous.expression);
    stack->origin = (struct stack_origin){submitter->process->position, submitter->task.tid,
                                          current.expression};
    append_frames(stack, submitter);
    stack_finish(stack);
}

static void list_submitting_sites(struct buffer *out, struct process *process) {
    AUTO_BUFFER struct buffer list = {0};
    process->language->loop->list_sites(process, &list);
    const struct loop_site *sites = (const struct loop_site *)list.data;
    for (size_t i = 0; i < BUFFER_COUNT(&list, *sites); i++)
        if (sites[i].action == LOOP_SUBMITS)
            buffer_append(out, &sites[i].address, sizeof sites[i].address);
}

static bool go_to_submission(struct timeline *timeline, const struct buffer *sites,
                             struct submission *wanted) {
    struct timeline_search search = {.breakpoints = (const uint64_t *)sites->data,
                                     .breakpoint_count = BUFFER_COUNT(sites, uint64_t),
                                     .accept = is_submission,
                                     .context = wanted};
    struct timeline_hit hit;
    struct error ignored;
    return sites->size && timeline_backward(timeline, &search, 0, &hit, &ignored) &&
           hit.cause == TIMELINE_BREAKPOINT;
}

/* Takes the frames from when the submitter's stream was made. That fails if the collector has moved
 * it since, and then takes the submitter's. */
static void adopt_maker(struct stack *stack, const struct stack *submitter,
                        struct timeline *timeline, struct submission *wanted) {
    AUTO_BUFFER struct buffer list = {0};
    AUTO_STACK struct stack maker = {0};
    struct error ignored;
    struct timeline_hit hit;
    size_t count = stack->count;
    adopt(stack, submitter);
    if (submitter->frames[submitter->own].rank != RANK_OWN)
        wanted->loop->list_streams(submitter, &list);
    if (!list.size)
        return;
    wanted->stream = ((const uint64_t *)(list.data + list.size))[-1];
    struct engine_watch watch = {wanted->stream, sizeof(uint64_t), ENGINE_WATCH_WRITE, true};
    struct timeline_search search = {
        .watches = &watch, .watch_count = 1, .accept = is_making_stream, .context = wanted};
    if (!timeline_backward(timeline, &search, 0, &hit, &ignored) || hit.cause != TIMELINE_WATCH ||
        !stack_read(&maker, wanted->view, 0, &ignored))
        return;
    while (stack->count > count)
        stack_remove_frame(stack, count);
    free(stack->origin.callee);
    adopt(stack, &maker);
}

void origin_add_to_stack(struct stack *stack) {
    struct process *process = stack->process;
    AUTO_TIMELINE struct timeline *timeline = NULL;
    AUTO_VIEW struct view view = {0};
    AUTO_BUFFER struct buffer sites = {0};
    struct error ignored;
    struct submission wanted = {&view, .pid = process->pid, .request = request_of(stack)};
    if (!wanted.request ||
        !timeline_open(&timeline, symbols_context(process->symbols),
                       symbols_record(process->symbols), process->position, &ignored) ||
        !view_open(&view, process->symbols, timeline_runner(timeline), &ignored))
        return;
    wanted.loop = process->language->loop;
    list_submitting_sites(&sites, process);
    for (int links = 1; go_to_submission(timeline, &sites, &wanted); links++) {
        AUTO_STACK struct stack submitter;
        if (!stack_read(&submitter, &view, 0, &ignored))
            return;
        wanted.request = request_of(&submitter);
        if (!wanted.request || links == MAX_LINKS) {
            adopt_maker(stack, &submitter, timeline, &wanted);
            return;
        }
    }
}
