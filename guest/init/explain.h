/* Why a file could not be executed. Linux says "No such file" of one that is plainly there when
 * what it lacks is its interpreter, and "Exec format error" of several different things. */
#pragma once

#include "monitor.h"

#include <stdbool.h>

struct start_failure {
    char message[MESSAGE_SIZE]; /* empty unless the command could not be executed */
};

/* Says why execve() failed with `error`, and returns the exit status to give. */
int explain_exec(const char *path, int error, struct start_failure *failure);
/* Whether it is text with no #! line, which a shell would run itself. */
bool is_plain_script(const char *path);
