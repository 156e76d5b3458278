/* Takes a child of init through the last steps to being the job's command. */
#pragma once

#include "explain.h"
#include "streams.h"

/* An empty one that init's children can write to. */
struct start_failure *command_share_failure(void);

/* Turns a child of init into the command, or fills in *failure and exits with 126 or 127. */
_Noreturn void command_become(const struct guest_job *job, const struct user *user,
                              const struct streams *streams, struct start_failure *failure);

/* The first half of that, for any child of init: a session of its own with these streams. */
void command_attach(const struct streams *streams);
/* The second. Returns the exit status to give. `arguments` has a spare place before it. */
int command_execute(char **arguments, struct start_failure *failure);
