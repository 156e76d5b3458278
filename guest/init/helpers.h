/* The set-up commands, services and checks of readiness that come before the command. */
#pragma once

#include "state.h"
#include "streams.h"

struct helpers;

/* Runs them and then applies the job's variation, or ends the run if one of them fails. */
struct helpers *helpers_run(const struct init_state *init, struct streams *streams);
/* For a child that ends while the command runs. */
void helpers_note_exit(const struct helpers *helpers, pid_t pid, int status);
