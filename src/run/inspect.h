/* The guest's threads and files, as a machine has them now. Each call uses the machine up, as
 * machine_inspect() does. Every text here is the guest's, and may hold any byte but NUL. */
#pragma once

#include "base/text.h"
#include "machine/inspect.h"

struct guest_thread {
    struct abi_thread facts; /* its name ends in a NUL, and its state is a known one */
    char *directory;
    char *waits_for; /* empty unless it is blocked */
    struct string_list command;
};

/* In order of process, and then of thread. A zeroed list is empty. */
struct guest_threads {
    struct guest_thread *items;
    size_t count, capacity;
};

#define AUTO_GUEST_THREADS CLEANUP(guest_threads_free)

/* The caller releases *out, even after a failure. */
bool inspect_threads(struct guest_threads *out, struct machine *machine, struct error *err);
void guest_threads_free(struct guest_threads *threads);
const char *guest_state_name(enum abi_thread_state state);

struct guest_file {
    struct abi_file facts;
    const char *path;   /* what was asked for, and then the names below it */
    const char *target; /* empty unless it is a link */
};

/* What is passed is good for the call only. Returning false ends the inspection with that error. */
struct file_visitor {
    bool (*file)(void *context, const struct guest_file *file, struct error *err);
    /* More of the last file, which is a regular one. */
    bool (*data)(void *context, struct machine_bytes data, struct error *err);
    void *context;
};

struct file_request {
    const char *const *paths; /* ends in NULL */
    uint32_t flags;           /* ABI_FILES_* */
    uint32_t pid;             /* whose root and directory to start from, or 0 for the command's */
    struct string_list *warnings; /* gets a line for each thing that was passed over */
};

bool inspect_files(struct machine *machine, const struct file_request *request,
                   const struct file_visitor *visitor, struct error *err);
