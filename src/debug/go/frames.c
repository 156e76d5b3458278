#include "debug/go/frames.h"

#include "debug/go/goroutines.h"
#include "debug/stack/ownership.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WORD = 8 };

static bool find_function(const struct frame_state *frame, struct go_function *out) {
    const struct go_process *go = go_process_of(frame->process);
    return frame->module && frame->module->object == go->module->object &&
           go_table_function_at(&go->program->table, frame_object_pc(frame), out);
}

static void set(struct frame_state *frame, int number, uint64_t value) {
    frame->registers.values[number] = value;
    frame->registers.known[number] = true;
}

static enum unwound return_through(struct frame_state *frame, uint64_t slot,
                                   struct frame_state *caller) {
    frame->cfa = slot + WORD;
    set(caller, REGISTER_RIP, go_word(go_process_of(frame->process), slot));
    set(caller, REGISTER_RSP, frame->cfa);
    return UNWOUND;
}

/* The function has moved to the thread's own stack, if the stack pointer has left the goroutine's.
 * It noted first where the goroutine was. */
static enum unwound return_to_goroutine(struct frame_state *frame, struct frame_state *caller) {
    struct goroutine goroutine;
    uint64_t sp = frame->registers.values[REGISTER_RSP];
    if (!goroutine_on_thread(go_process_of(frame->process), frame->thread_pointer, &goroutine))
        return OUTERMOST;
    if (sp >= goroutine.stack_start && sp < goroutine.stack_end)
        return NOT_COVERED;
    set(caller, REGISTER_RIP, goroutine.pc);
    set(caller, REGISTER_RSP, goroutine.sp);
    /* That is no return address, but may be the very start of a function. */
    if (GO_NAME_IS(go_function_name(go_process_of(frame->process), goroutine.pc),
                   "runtime.systemstack_switch"))
        caller->registers.values[REGISTER_RIP]++;
    return goroutine.sp ? UNWOUND : OUTERMOST;
}

/* Go preserves only the frame pointer. */
enum unwound go_unwind(struct frame_state *frame, struct frame_state *caller) {
    const struct go_process *go = go_process_of(frame->process);
    const struct registers *registers = &frame->registers;
    struct go_function function;
    if (!find_function(frame, &function))
        return NOT_COVERED;
    if (GO_NAME_IS(function.name, "runtime.goexit", "runtime.mstart", "runtime.rt0_go",
                   "runtime.clone", "gogo"))
        return OUTERMOST;
    if (GO_NAME_IS(function.name, "runtime.systemstack", "runtime.asmcgocall", "runtime.morestack",
                   "runtime.mcall")) {
        enum unwound result = return_to_goroutine(frame, caller);
        if (result != NOT_COVERED)
            return result;
    }
    /* These change stacks without noting anything. */
    if (GO_NAME_IS(function.name, "runtime.nanotime1", "runtime.walltime", "time.now",
                   "runtime.vgetrandom1", "racecall")) {
        if (!registers->known[REGISTER_RBP])
            return OUTERMOST;
        set(caller, REGISTER_RBP, go_word(go, registers->values[REGISTER_RBP]));
        return return_through(frame, registers->values[REGISTER_RBP] + WORD, caller);
    }
    int32_t size = go_table_frame_size(&go->program->table, &function, frame_object_pc(frame));
    if (size < 0)
        return NOT_COVERED;
    uint64_t slot = registers->values[REGISTER_RSP] + (uint64_t)size;
    if (size)
        set(caller, REGISTER_RBP, go_word(go, slot - WORD));
    else if (registers->known[REGISTER_RBP])
        set(caller, REGISTER_RBP, registers->values[REGISTER_RBP]);
    /* The signal handler made it look as if the interrupted instruction had called these. */
    caller->interrupted = GO_NAME_IS(function.name, "runtime.sigpanic...", "runtime.asyncPreempt");
    return return_through(frame, slot, caller);
}

static void name_frame(struct frame *frame, const struct go_place *place) {
    free(frame->function);
    free(frame->file);
    frame->function = memory_copy_string(place->function);
    frame->file = place->file ? memory_copy_string(place->file) : NULL;
    frame->line = place->line;
}

/* For the frame at `index`, which DWARF does not describe. It ends up after its inlined calls. */
static void name_frames(struct stack *stack, size_t index, const struct go_function *function) {
    struct frame host = stack->frames[index];
    struct go_places places;
    go_table_places(&go_process_of(stack->process)->program->table, function,
                    frame_object_pc(host.state), &places);
    name_frame(&stack->frames[index], &places.items[places.count - 1]);
    for (size_t i = places.count - 1; i-- > 0;) {
        stack->frames[index].interrupted = stack->frames[index].guessed = false;
        struct frame *frame = stack_insert_frame(stack, index, host.state);
        *frame = host;
        frame->function = frame->file = NULL;
        frame->module = memory_copy_string(host.module);
        frame->inlined = true;
        name_frame(frame, &places.items[i]);
    }
}

enum rank go_rank_source(const struct go_program *program, const char *file) {
    if (!file || go_program_is_library(program, file))
        return RANK_RUNTIME;
    const char *version = strstr(file, "@v");
    bool is_fetched = strstr(file, "/pkg/mod/") || GO_NAME_IS(file, "/usr/share/gocode/...") ||
                      (version && version[2] >= '0' && version[2] <= '9');
    return is_fetched ? RANK_DEPENDENCY : ownership_rank_source(file);
}

void go_complete_stack(struct stack *stack) {
    const struct go_process *go = go_process_of(stack->process);
    struct go_function function;
    for (size_t i = stack->count; i-- > 0;)
        if (!stack->frames[i].state->scopes.count &&
            find_function(stack->frames[i].state, &function))
            name_frames(stack, i, &function);
    for (size_t i = 0; i < stack->count; i++) {
        struct frame *frame = &stack->frames[i];
        bool is_of_program = frame_object(frame->state) == go->module->object;
        /* What has no lines is the C code of the race detector, or of cgo's glue. */
        if (find_function(frame->state, &function))
            frame->rank = go_rank_source(go->program, frame->file);
        else if (is_of_program && (!frame->file || go_program_is_library(go->program, frame->file)))
            frame->rank = RANK_RUNTIME;
    }
    struct goroutine goroutine;
    if (goroutine_on_thread(go, stack->task.user.fs_base, &goroutine))
        stack->name = memory_format("goroutine %" PRIu64, goroutine.number);
}
