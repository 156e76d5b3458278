/* What the files that serve an inspection share. */
#pragma once

#include "guest/inspection.h"
#include "init.h"

struct inspection {
    struct abi_inspection header;
    char **arguments, **environment; /* as a job's */
    const struct surroundings *own;
};

/* inspect.c */
void inspect_reply(enum abi_reply reply, uint64_t value, const void *data, size_t size);
/* These add the text for errno, unless it is 0. */
PRINTF_LIKE(1) void inspect_warn(const char *format, ...);
_Noreturn PRINTF_LIKE(1) void inspect_fail(const char *format, ...);
/* Opens /proc/PID/NAME. */
int inspect_open_proc(const struct inspection *inspection, unsigned pid, const char *name,
                      int flags);

/* inspect_view.c: the world as one process has it. */
struct view {
    struct user user;
    char **environment;
    int user_namespace; /* a descriptor, or -1 if it is init's */
    /* The job's directory if it could not be entered, so that init is in / instead. */
    const char *lost_directory;
};

/* Takes init to the root, directory and namespaces that the request asks for, and returns what is
 * left for a child to take on. */
struct view view_enter(const struct inspection *inspection);
void view_become(const struct view *view);

/* inspect_files.c */
void inspect_files(const struct inspection *inspection, const struct view *view);

/* inspect_packages.c: takes ABI_INSPECT_SHELL_WITH's own arguments off the front. */
void inspect_add_packages(struct inspection *inspection, struct view *view);

/* inspect_shell.c: returns the wait status. */
int inspect_shell(const struct inspection *inspection, const struct view *view);
