/* A run of the machine's test root, with its files in a store. */
#pragma once

#include "run/record.h"
#include "tests/machine/fixture.h"

/* The store is the folder "home". The caller releases *spec. */
void fixture_spec(struct run_spec *spec, const struct store *store, const char *const *command);
