/* A subcommand, described by tables from which its parsing and its help are both made. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdio.h>

enum {
    EXIT_DIFFERENT = 1,
    EXIT_ALL_FAILED = 2,
    EXIT_HUNG = 124,
    EXIT_REFUSED = 125,
    EXIT_SIGNALED = 128, /* plus the signal */
};

/* A table of them ends with a zeroed one. */
struct option {
    const char *name;  /* without the dashes */
    const char *value; /* what help calls it, or NULL if the option takes none */
    const char *help;
    char letter; /* or 0 */
};

struct option_group {
    const char *title;
    const struct option *options;
};

enum operands {
    OPERANDS_NONE,
    OPERANDS_RUN,
    OPERANDS_COMMAND,        /* after "--", or from the first word that is not an option */
    OPERANDS_DASHED_COMMAND, /* only after "--"; or a Nix installable in its place */
};

enum { COMMAND_MAX_GROUPS = 8 };

struct arguments;
struct session;

struct command {
    const char *name;
    const char *summary;
    const char *description;
    const char *examples; /* lines */
    enum operands operands;
    /* Further operands, after the RUN if there is one, as help shows them: "STEP [DIR]". Those
     * from the first bracket on are optional, and "..." allows any number more. May be NULL. */
    const char *more_operands;
    const struct option_group *groups[COMMAND_MAX_GROUPS];
    bool executes; /* it runs a guest, so the host must be able to */
    /* Sets *status, which starts as 0, unless it fails. */
    bool (*main)(struct session *session, const struct arguments *arguments, int *status,
                 struct error *err);
};

extern const struct command check_command, doctor_command, events_command, log_command, ls_command,
    replay_command, run_command, show_command;
extern const struct command bugreport_command, export_command, gc_command, import_command,
    prune_command, remove_command;
extern const struct command cat_command, diff_command, files_command, ps_command, shell_command,
    threads_command;

extern const struct command blame_command, fork_command, gdb_command, open_command, where_command;
extern const struct command merge_command, nix_builder_command, nix_command, pmu_command,
    slurm_task_command;

#define OPTION_DRY_RUN                                                                             \
    { "dry-run", NULL, "Say what would be done, and change nothing.", 'n' }
#define OPTION_JSON                                                                                \
    { "json", NULL, "Print one JSON value and nothing else.", 0 }

/* What help and the man pages both say. */
#define HELP_ABOUT_REWIND                                                                          \
    "Rewind runs Linux programs in a virtual machine where the same inputs always give the same "  \
    "run, and searches for the thread schedule that breaks them."
#define HELP_ABOUT_RUN                                                                             \
    "RUN is an id, a unique prefix of one, or `last`. The input options of `rewind run` are "      \
    "accepted if they agree with it."
#define HELP_EXAMPLES                                                                              \
    "rewind check -- make test\n"                                                                  \
    "rewind where last failure\n"                                                                  \
    "rewind run --root rootfs.tar -- ./flaky_test"

/* Each way of calling it, with `separator` between. The caller frees the text. */
char *command_usage(const struct command *command, const char *separator);
void command_print_overview(const struct command *const *commands, size_t count, FILE *out);
void command_print_help(const struct command *command, FILE *out);
