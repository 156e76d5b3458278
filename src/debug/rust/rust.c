#include "debug/rust/rust.h"

#include <string.h>

static enum attachment attach(struct process *process) {
    for (size_t i = 0; i < process->module_count; i++) {
        struct module *module = &process->modules[i];
        const struct object *object = module->is_program ? process_load(process, module) : NULL;
        if (object && object_symbol_named(object, "rust_eh_personality")) {
            process->runtime.data = module;
            return RUNTIME_ATTACHED;
        }
    }
    return RUNTIME_ABSENT;
}

/* Every new panic comes here, and none that is only resumed. Rust 1.91 took "rust_" off its name.
 */
static bool begins_panic(const struct symbol *symbol) {
    if (symbol->type != STT_FUNC || !strstr(symbol->name, "panic_with_hook"))
        return false;
    AUTO_FREE char *name = object_demangle(symbol->name);
    return strcmp(name, "std::panicking::rust_panic_with_hook") == 0 ||
           strcmp(name, "std::panicking::panic_with_hook") == 0;
}

static void raise_sites(struct process *process, struct buffer *out) {
    const struct module *module = process->runtime.data;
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

const struct language rust_language = {
    .name = "rust",
    .attach = attach,
    .raise_sites = raise_sites,
    .is_raising = is_raising,
};
