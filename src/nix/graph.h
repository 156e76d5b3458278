/* Implements exportReferencesGraph, which describes the closure of some store paths to a
 * builder. */
#pragma once

#include "nix/host.h"

#include <jansson.h>

/* Appends it as the file that a plain derivation gets. */
bool graph_as_text(struct buffer *out, const struct nix_host *host, const struct string_list *paths,
                   struct error *err);
/* Fills the array that structured attributes get. */
bool graph_as_json(json_t *out, const struct nix_host *host, const struct string_list *paths,
                   struct error *err);
