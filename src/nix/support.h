/* Checks whether a derivation can be built in the guest. */
#pragma once

#include "nix/derivation.h"

#include <jansson.h>

/* Fails with the reason if this one cannot. `attributes` are its structured ones, or NULL. */
bool support_check(const struct derivation *derivation, const json_t *attributes,
                   struct error *err);
