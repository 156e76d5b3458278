#include "debug/hotspot/java_stack.h"

#include "debug/hotspot/locks.h"
#include "debug/hotspot/origins.h"
#include "debug/hotspot/threads.h"

#include <string.h>

/* A thread notes its latest Java frame whenever it calls out for more than a moment. That leads
 * past native code that has no unwind tables. */
static bool find_anchor(const struct jvm *jvm, const struct frame_state *frame,
                        struct code_frame *out) {
    struct java_thread thread;
    if (!java_threads_find(jvm, frame->thread_pointer, &thread))
        return false;
    uint64_t anchor = thread.address + jvm_constant(jvm, VM_THREAD_ANCHOR);
    out->sp = jvm_member(jvm, anchor, VM_ANCHOR_SP);
    out->fp = jvm_member(jvm, anchor, VM_ANCHOR_FP);
    out->pc = jvm_member(jvm, anchor, VM_ANCHOR_PC) ?: jvm_word(jvm, out->sp - JVM_WORD);
    return out->sp > frame->registers.values[REGISTER_RSP];
}

enum unwound java_stack_unwind(struct frame_state *frame, struct frame_state *caller) {
    struct jvm *jvm = jvm_of(frame->process);
    struct code_frame inner = code_frame_of(frame);
    struct code_frame outer;
    bool generated = range_has(jvm->code, inner.pc);
    if (!generated && !(frame->guessed && find_anchor(jvm, frame, &outer)))
        return NOT_COVERED;
    if (generated && !unwind_code(jvm, &inner, &outer, &caller->guessed))
        return OUTERMOST;
    static const int numbers[] = {REGISTER_RIP, REGISTER_RSP, REGISTER_RBP};
    const uint64_t values[] = {outer.pc, outer.sp, outer.fp};
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
        caller->registers.values[numbers[i]] = values[i];
        caller->registers.known[numbers[i]] = true;
    }
    frame->cfa = outer.sp;
    return UNWOUND;
}

size_t java_stack_insert(struct stack *stack, size_t index, struct frame_state *host) {
    struct jvm *jvm = jvm_of(stack->process);
    struct code_frame code = code_frame_of(host);
    AUTO_BUFFER struct buffer list = {0};
    activations_of(jvm, &code, &list);
    const struct activation *activations = (const struct activation *)list.data;
    size_t count = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&list, *activations); i++) {
        const struct java_method *method = activations[i].method;
        if (method_is_hidden(method)) {
            if (count && !activations[i].inlined)
                stack->frames[index + count - 1].inlined = false;
            continue;
        }
        struct frame *frame = stack_insert_frame(stack, index + count, host);
        frame->guessed = !count++ && host->guessed;
        activation_store(&activations[i], frame);
        frame->function = memory_format("%s.%s", method->holder->name, method->name);
        frame->line = method_line(jvm, method, activations[i].index);
        frame->rank = origin_rank(jvm, method->holder);
        if (frame->line)
            frame->file = origin_source(jvm, method->holder, &frame->rank);
    }
    return count;
}

static void name_stub(struct jvm *jvm, struct frame *frame) {
    struct buffer name = {0};
    struct code_blob blob;
    if (!code_blob_find(jvm, frame->address, &blob))
        return;
    if (blob.method)
        buffer_format(&name, "%s.%s", blob.method->holder->name, blob.method->name);
    else
        code_blob_name(jvm, &blob, &name);
    frame->function = (char *)name.data;
}

/* An exception is raised by the line that makes it, and not by its constructors. */
static void demote_constructors(struct jvm *jvm, struct stack *stack) {
    struct activation activation;
    for (size_t i = 0; i < stack->count; i++) {
        if (!activation_load(&activation, &stack->frames[i]))
            continue;
        const struct java_method *method = activation.method;
        if (!class_extends(jvm, method->holder, "java.lang.Throwable") ||
            (strcmp(method->name, "fillInStackTrace") != 0 &&
             (strcmp(method->name, "<init>") != 0 || i == 0)))
            return;
        if (stack->frames[i].rank > RANK_SYSTEM)
            stack->frames[i].rank = RANK_SYSTEM;
    }
}

void java_stack_complete(struct stack *stack) {
    struct jvm *jvm = jvm_of(stack->process);
    bool in_java = false;
    for (size_t i = 0; i < stack->count;) {
        struct frame *frame = &stack->frames[i];
        bool generated = range_has(jvm->code, frame->address);
        if (!generated && frame->module && origin_is_in_jdk(jvm, frame->module))
            frame->rank = RANK_RUNTIME;
        bool is_runtime = frame->rank == RANK_RUNTIME;
        size_t added = generated ? java_stack_insert(stack, i, frame->state) : 0;
        in_java |= added > 0;
        i += added;
        /* Of the JVM's own frames, only those that the innermost Java frame has called say much. */
        if (in_java && is_runtime)
            stack_remove_frame(stack, i);
        else if (generated)
            name_stub(jvm, &stack->frames[i++]);
        else
            i++;
    }
    demote_constructors(jvm, stack);
    struct java_thread thread;
    if (java_threads_find(jvm, stack->task.user.fs_base, &thread)) {
        stack->name = java_thread_name(jvm, thread.mounted);
        struct java_wait wait = java_thread_wait(jvm, &thread);
        locks_describe(stack, &wait);
    }
}
