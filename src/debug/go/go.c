#include "debug/go/go.h"

#include "debug/go/goroutines.h"

static enum attachment attach(struct process *process) {
    for (size_t i = 0; i < process->module_count; i++) {
        struct module *module = &process->modules[i];
        const struct object *object = module->is_program ? process_load(process, module) : NULL;
        if (object && object_symbol_named(object, "runtime.allgs"))
            return RUNTIME_ATTACHED;
    }
    return RUNTIME_ABSENT;
}

const struct language go_language = {
    .name = "go",
    .attach = attach,
    .visit_tasks = goroutines_visit,
};
