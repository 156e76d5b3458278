/* The sandbox of a Nix builder, as far as an image cannot hold it. */
#pragma once

#include "command.h"

/* Turns the root that has been entered into Nix's sandbox, and opens the log. */
struct streams builder_prepare(const struct guest_job *job);
/* As fork() and command_become(), but the child is the first process of a PID namespace. There is
 * none in a job with agents, which must know threads by the same ids as the monitor. */
pid_t builder_fork(const struct guest_job *job);
_Noreturn void builder_become(const struct guest_job *job, const struct user *user,
                              const struct streams *streams, struct start_failure *failure);
