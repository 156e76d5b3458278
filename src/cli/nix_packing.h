/* Packing store paths for a command, as packing.h does for roots and mounts. */
#pragma once

#include "cli/session.h"
#include "nix/sandbox.h"

/* The store is open. The caller owns *out. */
bool nix_packing_make_image(struct root_image *out, struct session *session,
                            const struct nix_host *host, const struct sandbox *sandbox,
                            struct error *err);

/* The same for an image that is no part of a run. All of it is checked, and the caller unmaps it.
 */
bool nix_packing_map_checked(struct mapped_file *out, struct session *session,
                             const struct nix_host *host, const struct sandbox *sandbox,
                             struct error *err);
