/* What init does in Nix's place when the job is a builder. */
#pragma once

#include "guest/nix.h"
#include "init.h"

/* builder.c. Turns the root that has been entered into Nix's sandbox, and opens the log. */
struct streams builder_prepare(void);
/* As fork() and command_become(), but the child is the first process of a PID namespace. */
pid_t builder_fork(void);
_Noreturn void builder_become(const struct job *job, const struct user *user,
                              const struct streams *streams, struct start_failure *failure);

/* builder_log.c: sends output on, and marks each phase that begins in it. */
void builder_log(const char *data, size_t size);

/* builder_outputs.c. The first takes ABI_NIX_OUTPUTS out of the root. The second reports each
 * output's NAR hash, or ends the run if Nix would not accept one. */
void builder_take_outputs(void);
void builder_report_outputs(void);

/* builder_variables.c: adds those that stdenv has last noted to our own, and goes to their PWD. */
void builder_recall_variables(void);
