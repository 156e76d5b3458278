/* A run on the host's own files starts as a command in the caller's shell would. */
#pragma once

#include "run/spec.h"
#include "store/store.h"

/* Gives a new spec the host's files, and the caller's directory and user. */
bool host_defaults_apply(struct run_spec *spec, struct error *err);
/* Refuses a directory that the guest would not find, once the options have had their say. */
bool host_defaults_check(const struct run_spec *spec, const struct store *store, struct error *err);
