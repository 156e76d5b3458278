#include "debug/rust/rust.h"

#include "debug/rust/tracker.h"
#include "debug/rust/waits.h"

#include <string.h>

static enum attachment attach(struct process *process) {
    struct module *module = process_program(process);
    const struct object *object = module ? process_load(process, module) : NULL;
    return object && object_symbol_named(object, "rust_eh_personality") ? RUNTIME_ATTACHED
                                                                        : RUNTIME_ABSENT;
}

/* Every new panic comes here, and none that is only resumed. It has had two names. */
static bool begins_panic(const struct symbol *symbol) {
    if (symbol->type != STT_FUNC || !strstr(symbol->name, "panic_with_hook"))
        return false;
    AUTO_FREE char *name = object_demangle(symbol->name);
    return strcmp(name, "std::panicking::rust_panic_with_hook") == 0 ||
           strcmp(name, "std::panicking::panic_with_hook") == 0;
}

static void raise_sites(struct process *process, struct buffer *out) {
    const struct module *module = process_program(process);
    const struct object *object = module->object;
    for (size_t i = 0; i < object->symbol_count; i++)
        if (begins_panic(&object->symbols[i]))
            buffer_append(out, &(uint64_t){module->bias + object->symbols[i].address},
                          sizeof(uint64_t));
}

static bool is_raising(const struct stack *stack UNUSED, struct buffer *type) {
    buffer_format(type, "panic");
    return true;
}

/* The compiler generates the harness's main(), and says that it is at the crate's first line. */
static void complete_stack(struct stack *stack) {
    bool is_harness = false;
    for (size_t i = 0; i < stack->count; i++) {
        struct frame *frame = &stack->frames[i];
        is_harness |= frame->function && strcmp(frame->function, "test::test_main_static") == 0;
        if (is_harness || (!frame->file && rust_is_standard(frame->function)))
            frame->rank = RANK_RUNTIME;
    }
    rust_describe_wait(stack);
}

const struct language rust_language = {
    .name = "rust",
    .attach = attach,
    .complete_stack = complete_stack,
    .raise_sites = raise_sites,
    .is_raising = is_raising,
    .tracker = &rust_tracker,
};
