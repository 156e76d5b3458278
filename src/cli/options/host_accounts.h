/* Who the user is, told so that a guest needs no directory server to know it. */
#pragma once

#include "run/spec.h"

/* Sets the spec's user to ours, as numbers. */
void host_accounts_set_user(struct run_spec *spec);
/* Adds a line for our account, and for each of our groups, that the host's files do not have. */
void host_accounts_add_missing(struct run_spec *spec);
