/* One process at one position, or the kernel: its memory, and the objects that it has loaded. */
#pragma once

#include "debug/symbols/object.h"
#include "debug/symbols/symbols.h"

struct module {
    const struct guest_mapping *code;
    bool is_program;
    bool sought;
    struct object *object; /* NULL until it is sought, and if it cannot be read */
    uint64_t bias;         /* what loading added to the object's addresses */
};

struct language;

struct process {
    struct symbols *symbols;
    struct guest *guest;
    struct position position;
    uint32_t pid; /* 0 for the kernel */
    struct guest_mappings mappings;
    struct module *modules;
    size_t module_count;
    const struct language *language; /* NULL unless language_attach() has found one */
    struct runtime_data runtime;     /* the language's */
    char *runtime_version;           /* or NULL; set even if the language cannot read it */
    const char *unread;              /* what it cannot read, if that is only a part; or NULL */
};

/* The caller releases *out with process_close(), which accepts NULL, even after a failure. */
bool process_open(struct process **out, const struct view *view, uint32_t pid, struct error *err);
/* NULL unless `debug_file` is the kernel that the machine runs. */
struct process *process_open_kernel(const struct view *view, const char *debug_file);
void process_close(struct process *process);

/* These give NULL if there is none. */
const struct guest_mapping *process_mapping_at(const struct process *process, uint64_t address);
struct module *process_program(struct process *process);
struct module *process_module_at(struct process *process, uint64_t address);
struct object *process_load(struct process *process, struct module *module);

/* The text of a source file of a loaded module, or empty text if it cannot be found. It is good
 * until another file is read. */
const char *process_source(const struct process *process, const struct module *module,
                           const char *path);

/* Pages of objects that the guest has not touched yet are read from their files. */
bool process_read(struct process *process, uint64_t address, void *out, size_t size);

/* Where a thread has the module's thread-local variables. Fails if it has none yet. */
bool process_thread_block(struct process *process, struct module *module, uint64_t thread_pointer,
                          uint64_t *out);
