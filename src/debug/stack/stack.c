#include "debug/stack/stack.h"

#include "debug/language/language.h"
#include "debug/stack/ownership.h"
#include "debug/stack/unwind.h"
#include "debug/symbols/symbols_internal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static struct frame_state *keep_state(struct stack *stack, const struct frame_state *state) {
    struct frame_state *copy = memory_new(1, sizeof *copy);
    *copy = *state;
    buffer_append(&stack->states, &copy, sizeof(struct frame_state *));
    return copy;
}

static struct frame *make_room(struct stack *stack, size_t index) {
    stack->frames =
        memory_grow(stack->frames, &stack->capacity, stack->count + 1, sizeof *stack->frames);
    struct frame *frame = &stack->frames[index];
    memmove(frame + 1, frame, (stack->count++ - index) * sizeof *frame);
    return frame;
}

struct frame *stack_insert_frame(struct stack *stack, size_t index, struct frame_state *host) {
    struct frame *frame = make_room(stack, index);
    *frame = (struct frame){.address = host->registers.values[REGISTER_RIP],
                            .state = host,
                            .language = stack->process->language};
    return frame;
}

static void frame_free(struct frame *frame) {
    free(frame->function);
    free(frame->file);
    free(frame->module);
}

void stack_remove_frame(struct stack *stack, size_t index) {
    struct frame *frame = &stack->frames[index];
    frame_free(frame);
    memmove(frame, frame + 1, (--stack->count - index) * sizeof *frame);
}

static struct frame *add_frame(struct stack *stack, const struct frame_state *state) {
    struct frame *frame = make_room(stack, stack->count);
    uint64_t address = state->registers.values[REGISTER_RIP];
    *frame = (struct frame){
        .address = address,
        .module = state->module ? memory_copy_string(state->module->code->path) : NULL,
        .offset = address - (state->module ? state->module->bias : 0),
        .state = keep_state(stack, state),
    };
    return frame;
}

static void name_without_dwarf(struct frame *frame) {
    const struct object *object = frame_object(frame->state);
    uint64_t pc = frame_object_pc(frame->state);
    const struct symbol *symbol = object ? object_symbol_at(object, pc) : NULL;
    frame->function = symbol ? object_demangle(symbol->name) : NULL;
}

/* One for each call that has been inlined here, and one for the function itself. */
static void add_frames(struct stack *stack, struct frame_state state) {
    uint64_t pc = frame_object_pc(&state);
    unsigned line = 0;
    char *file = NULL;
    size_t first = stack->count;
    state.unit = frame_object(&state) ? scopes_unit_at(frame_object(&state), pc) : NULL;
    if (state.unit) {
        scopes_at(&state.scopes, state.unit, pc);
        file = scopes_line_at(state.unit, pc, &line);
    }
    do {
        state.first_scope = state.scopes.count ? state.scopes.count - 1 : 0;
        while (state.first_scope &&
               dwarf_tag(&state.scopes.items[state.first_scope]) != DW_TAG_inlined_subroutine)
            state.first_scope--;
        Dwarf_Die *function = &state.scopes.items[state.first_scope];
        struct frame *frame = add_frame(stack, &state);
        frame->file = file;
        frame->line = line;
        frame->inlined = state.first_scope > 0;
        frame->function = state.scopes.count ? die_function_name(function) : NULL;
        if (!frame->function && !frame->inlined)
            name_without_dwarf(frame);
        if (frame->inlined)
            file = scopes_call_site(state.unit, function, &line);
        state.scopes.count = state.first_scope;
    } while (state.scopes.count);
    stack->frames[first].interrupted = state.interrupted;
    stack->frames[first].guessed = state.guessed;
}

static void unwind(struct stack *stack, const struct engine_registers *registers,
                   bool in_system_call) {
    struct frame_state state;
    unwind_start(&state, stack->process, registers, in_system_call);
    size_t callee = 0;
    bool more = true;
    for (size_t calls = 0; more && calls < STACK_MAX_CALLS; calls++) {
        struct frame_state caller;
        size_t first = stack->count;
        more = unwind_step(&state, &caller);
        add_frames(stack, state);
        for (; callee < first; callee++)
            stack->frames[callee].state->caller = stack->frames[first].state;
        state = caller;
    }
    stack->truncated = more;
}

static bool find_task(struct guest_task *out, const struct view *view, uint32_t tid,
                      struct error *err) {
    AUTO_BUFFER struct buffer list = {0};
    if (!guest_tasks(view->guest, &list, err))
        return false;
    const struct guest_task *tasks = (const struct guest_task *)list.data;
    for (size_t i = 0; i < BUFFER_COUNT(&list, *tasks); i++)
        if (tid ? tasks[i].tid == tid : tasks[i].on_cpu) {
            *out = tasks[i];
            return true;
        }
    if (tid)
        error_set(err, "there is no thread %u at that step", tid);
    else
        error_set(err, "no thread of the command is on the CPU at that step");
    err->code = ESRCH;
    return error_hint(err, "`rewind ps` lists the threads at a step, and `rewind threads` says "
                           "when each lived");
}

bool stack_read(struct stack *out, const struct view *view, uint32_t tid, struct error *err) {
    struct guest_task task;
    *out = (struct stack){0};
    return find_task(&task, view, tid, err) && stack_read_task(out, view, &task, err);
}

static bool open_process(struct stack *out, const struct view *view, const struct guest_task *task,
                         struct error *err) {
    *out = (struct stack){.task = *task};
    if (!out->task.page_table) {
        error_set(err, "thread %u is exiting, and has no stack any more", out->task.tid);
        err->code = ESRCH;
        return error_hint(err, "choose an earlier step");
    }
    if (!process_open(&out->process, view, out->task.pid, err))
        return false;
    language_attach(out->process);
    return true;
}

void stack_finish(struct stack *stack) {
    stack->own = ownership_mark(stack->frames, stack->count);
}

bool stack_read_task(struct stack *out, const struct view *view, const struct guest_task *task,
                     struct error *err) {
    if (!open_process(out, view, task, err))
        return false;
    unwind(out, &out->task.user, out->task.system_call >= 0);
    for (size_t i = 0; i < out->count; i++)
        out->frames[i].rank = ownership_rank(&out->frames[i]);
    const struct language *language = out->process->language;
    if (language && language->complete_stack)
        language->complete_stack(out);
    stack_finish(out);
    return true;
}

bool stack_start_empty(struct stack *out, struct frame_state **host, const struct view *view,
                       const struct guest_task *task, struct error *err) {
    if (!open_process(out, view, task, err))
        return false;
    *host = keep_state(out, &(struct frame_state){.process = out->process});
    return true;
}

bool stack_read_kernel(struct stack *out, const struct view *view, const struct guest_task *task,
                       const char *debug_file, struct error *err) {
    *out = (struct stack){0};
    struct engine_registers registers;
    machine_registers(runner_machine(view->runner), &registers);
    if (task ? !guest_kernel_registers(view->guest, task, &registers) : registers.user)
        return true;
    out->process = process_open_kernel(view, debug_file);
    if (!out->process) {
        AUTO_FREE char *found = symbols_find_kernel(view->symbols);
        out->process = process_open_kernel(view, found);
    }
    if (!out->process)
        return error_set(err, "there are no symbols for this run's kernel");
    unwind(out, &registers, false);
    return true;
}

bool stack_is_runtime(const struct stack *stack) {
    return stack->process->language && stack->frames[stack->own].rank <= RANK_SYSTEM;
}

void stack_free(struct stack *stack) {
    for (size_t i = 0; i < stack->count; i++)
        frame_free(&stack->frames[i]);
    for (size_t i = 0; i < BUFFER_COUNT(&stack->states, struct frame_state *); i++)
        free(((struct frame_state **)stack->states.data)[i]);
    buffer_free(&stack->states);
    free(stack->name);
    free(stack->waits_for);
    string_list_free(&stack->holds);
    free(stack->origin.callee);
    free(stack->frames);
    process_close(stack->process);
    *stack = (struct stack){0};
}

void frame_describe(const struct frame *frame, struct buffer *out) {
    AUTO_BUFFER struct buffer text = {0};
    if (frame->function)
        buffer_format(&text, "%s", frame->function);
    else if (frame->file || !frame->module)
        buffer_format(&text, "0x%" PRIx64, frame->address);
    if (frame->file)
        buffer_format(&text, " at %s:%u", frame->file, frame->line);
    else if (frame->module)
        buffer_format(&text, "%s%s+0x%" PRIx64, frame->function ? " at " : "", frame->module,
                      frame->offset);
    text_escape(out, text.data, text.size);
}
