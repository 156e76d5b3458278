/* Which of Rewind's own variables a command on the host's files gets. */
#pragma once

#include "run/spec.h"

/* Sets all but those of the terminal or login, and likely secrets, in an order of their own. */
void host_environment_pass(struct run_spec *spec);
/* Names on standard error the secrets that the finished spec still lacks. */
void host_environment_note_secrets(const struct run_spec *spec);
