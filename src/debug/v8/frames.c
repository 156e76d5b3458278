#include "debug/v8/frames.h"

#include "debug/v8/promises.h"
#include "debug/v8/requests.h"
#include "debug/v8/script.h"

#include <stdlib.h>
#include <string.h>

enum { REGISTER_ROOTS = REGISTER_R12 + 1, MAX_FRAME_SIZE = 1 << 20, MAX_PUSHED_WORDS = 16 };

/* What V8 has generated, whether now or while it was built, has no unwind table. */
static bool is_generated(const struct v8_heap *heap, const struct frame_state *frame) {
    const struct guest_mapping *mapping = process_mapping_at(heap->process, frame->pc);
    const struct object *object = frame_object(frame);
    AUTO_FREE Dwarf_Frame *rules = NULL;
    if (!mapping || !mapping->executable)
        return false;
    return !frame->module ||
           (object == heap->module->object &&
            dwarf_cfi_addrframe(object->eh_frame, frame_object_pc(frame), &rules) != 0);
}

/* A thread can be stopped in a built-in function that makes no frame, or in a function that has not
 * made its own yet or has left it. The frame pointer is then still the caller's. If the caller is
 * compiled, this finds where the return address is. An interpreted one has its place in its frame.
 */
static uint64_t find_frameless_return(const struct v8_heap *heap, const struct frame_state *frame) {
    uint64_t base = frame->registers.values[REGISTER_RBP];
    uint64_t slot = frame->registers.values[REGISTER_RSP];
    bool has_called = frame->pc != frame->registers.values[REGISTER_RIP];
    if (has_called || !v8_frame_function(heap, base) || v8_frame_has_code_at(heap, base, frame->pc))
        return 0;
    for (int i = 0; i < MAX_PUSHED_WORDS && slot < base; i++, slot += V8_WORD)
        if (v8_frame_has_code_at(heap, base, v8_word(heap, slot) - 1))
            return slot;
    return 0;
}

static void set(struct frame_state *frame, int number, uint64_t value) {
    frame->registers.values[number] = value;
    frame->registers.known[number] = true;
}

enum unwound v8_unwind(struct frame_state *frame, struct frame_state *caller) {
    const struct v8_heap *heap = v8_heap_of(frame->process);
    const struct registers *registers = &frame->registers;
    uint64_t base = registers->values[REGISTER_RBP];
    if (!registers->known[REGISTER_RBP] ||
        base - registers->values[REGISTER_RSP] > MAX_FRAME_SIZE || !is_generated(heap, frame))
        return NOT_COVERED;
    uint64_t slot = find_frameless_return(heap, frame);
    set(caller, REGISTER_RBP, slot ? base : v8_word(heap, base));
    slot = slot ?: base + V8_WORD;
    frame->cfa = slot + V8_WORD;
    set(caller, REGISTER_RIP, v8_word(heap, slot));
    set(caller, REGISTER_RSP, frame->cfa);
    return UNWOUND;
}

/* A frameless function shares its caller's frame pointer. */
static bool has_own_frame(const struct frame_state *state) {
    return state->cfa == state->registers.values[REGISTER_RBP] + 2 * V8_WORD;
}

/* Returns how many frames it has inserted. */
static size_t insert_calls(struct stack *stack, size_t index, struct frame_state *host,
                           const struct buffer *list) {
    struct v8_heap *heap = v8_heap_of(stack->process);
    const struct v8_call *calls = (const struct v8_call *)list->data;
    size_t inserted = 0;
    for (size_t i = 0; i < BUFFER_COUNT(list, *calls); i++)
        if (v8_has_script(heap, calls[i].shared))
            v8_describe_call(heap, &calls[i], stack_insert_frame(stack, index + inserted++, host));
    return inserted;
}

/* Only an add-on can be the user's, and libuv and the like may be installed anywhere. */
static void rank_native_frame(struct frame *frame) {
    const char *extension = frame->module ? strrchr(frame->module, '.') : NULL;
    if (extension && strcmp(extension, ".node") == 0) {
        if (strstr(frame->module, "/node_modules/") && frame->rank > RANK_DEPENDENCY)
            frame->rank = RANK_DEPENDENCY;
    } else {
        frame->rank = RANK_RUNTIME;
    }
}

void v8_complete_stack(struct stack *stack) {
    const struct v8_heap *heap = v8_heap_of(stack->process);
    const struct frame_state *innermost = stack->frames[0].state;
    struct frame_state *outermost = NULL;
    size_t end = 0; /* of the JavaScript frames */
    uint64_t roots = 0;
    for (size_t i = 0; i < stack->count;) {
        struct frame_state *state = stack->frames[i].state;
        if (!is_generated(heap, state)) {
            rank_native_frame(&stack->frames[i++]);
            continue;
        }
        if (!roots && state->registers.known[REGISTER_ROOTS])
            roots = state->registers.values[REGISTER_ROOTS];
        AUTO_BUFFER struct buffer calls = {0};
        if (has_own_frame(state))
            v8_frame_calls(heap, state, state == innermost, &calls);
        size_t inserted = insert_calls(stack, i, state, &calls);
        i += inserted;
        end = inserted ? i : end;
        outermost = inserted ? state : outermost;
        if (i == 0)
            stack->frames[i++].rank = RANK_RUNTIME;
        else
            stack_remove_frame(stack, i);
    }
    AUTO_BUFFER struct buffer awaiting = {0};
    if (outermost && roots && !stack->truncated)
        v8_awaiting_calls(heap, roots, &awaiting);
    insert_calls(stack, end, outermost, &awaiting);
    if (stack->task.tid == stack->task.pid)
        stack->name = memory_copy_string("main");
    else if (outermost || v8_request_of(stack))
        stack->name = memory_copy_string(outermost ? "worker" : "libuv-worker");
}
