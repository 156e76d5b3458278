/* Copies a build's outputs from the guest into the sandbox of the Nix that started Rewind, for
 * `inRewind`. */
#pragma once

#include "machine/machine.h"
#include "nix/sandbox.h"

/* Copies each of the sandbox's outputs to the same path here, and uses the machine up. Whatever the
 * guest says, it makes only new files, and only in the store's directory. */
bool extract_outputs(struct machine *machine, const struct sandbox *sandbox, struct error *err);
