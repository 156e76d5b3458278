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
extern const struct command merge_command, nix_builder_command, nix_command, slurm_task_command;

#define OPTION_DRY_RUN                                                                             \
    { "dry-run", NULL, "Say what would be done, and change nothing.", 'n' }
#define OPTION_JSON                                                                                \
    { "json", NULL, "Print one JSON value and nothing else.", 0 }

void command_print_help(const struct command *command, FILE *out);
