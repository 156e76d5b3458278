/* Without --root, a run starts as a command in the caller's shell would: with the host's files, and
 * the caller's directory, user and variables. */
#pragma once

#include "run/spec.h"
#include "store/store.h"

/* Gives a new spec the files, the directory and the user. It adds a line for our account, and for
 * each of our groups, that the host's files lack, so that the guest needs no directory server. */
bool host_defaults_apply(struct run_spec *spec, struct error *err);
/* Sets our variables in sorted order, except likely secrets and those of the terminal or login. */
void host_defaults_pass_variables(struct run_spec *spec);

/* These are for the finished spec. The first refuses a directory that the guest would not find, and
 * the second names on standard error the secrets that were left out. */
bool host_defaults_check(const struct run_spec *spec, const struct store *store, struct error *err);
void host_defaults_note_secrets(const struct run_spec *spec);
