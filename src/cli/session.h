/* What one invocation of a command works with: the home, and the means to stop it. */
#pragma once

#include "cli/interrupt.h"
#include "cli/options/arguments.h"
#include "run/runner.h"
#include "store/presence.h"

#include <sys/types.h>

#define SESSION_HANDOFF_TIMEOUT_NS (30 * NS_PER_SECOND)

struct session {
    struct store *store; /* NULL until it is opened */
    char *home;          /* where to open it, or NULL until that is chosen */
    char *given_home;    /* the other user's, if root uses its own instead */
    uid_t given_owner;
    bool quiet; /* about that */
    struct presence presence;
    char *root_name;
    uint64_t backdates_to; /* the epoch for the files that are packed, or 0 to keep their dates */
    uint64_t cache_limit;
    struct stop stop;
    struct interrupt interrupt;
    struct run_context context;
};

/* How a guest is executed, as opposed to what is: none of these changes a run. */
extern const struct option_group execution_options;

/* For a command that executes. Reads `execution_options`, and starts to watch for Ctrl-C. */
bool session_start(struct session *session, const struct arguments *arguments, struct error *err);
/* For a command that has executed a guest and reported on it. Closes the store. */
void session_trim(struct session *session);
void session_end(struct session *session);

/* Does nothing if it is open already. */
bool session_open_store(struct session *session, enum store_access access, struct error *err);
void session_close_store(struct session *session);

/* Gives a true hint to an error that came from a home which the user cannot read or write. */
void session_explain(const struct session *session, struct error *err);

/* Opens the store and loads the command's RUN, refusing input options that disagree with it.
 * If root names a run of the user whose home it was given, the process becomes that user.
 * `verb` is for the message. The caller releases *out in any case. */
bool session_load_run(struct session *session, const struct arguments *arguments, const char *verb,
                      struct run_record *out, struct error *err);

/* The same for any other RUN, once the store is open. *out starts zeroed. */
bool session_load_named_run(struct session *session, const char *name, struct run_record *out,
                            struct error *err);

/* The path of the guest's "kernel" or "init" that came with this program. The caller frees it. */
bool session_find_guest_file(const char *name, char **path, struct error *err);
