/* Turns a Nix derivation into the spec of a run that builds it. */
#pragma once

#include "cli/options/inputs.h"
#include "cli/options/nix.h"
#include "cli/session.h"
#include "nix/builder.h"

/* What was learnt from Nix on the way. A zeroed one is empty. */
struct nix_build {
    struct nix_host host;
    struct builder builder;
};

#define AUTO_NIX_BUILD CLEANUP(nix_build_free)

/* Opens the store and makes the spec. *build starts zeroed, and the caller releases it and *out in
 * any case. */
bool nix_spec_make(struct run_spec *out, struct nix_build *build, struct session *session,
                   const struct input_request *inputs, const struct nix_request *nix,
                   struct error *err);
/* The same for a builder that we replace, in the sandbox that Nix has started us in. Each of
 * `outputs` is NAME=PATH. */
bool nix_spec_inherit(struct run_spec *out, struct nix_build *build, struct session *session,
                      const struct input_request *inputs, const struct string_list *command,
                      const struct string_list *outputs, struct error *err);
void nix_build_free(struct nix_build *build);

/* Maps an image of the packages of `shell --with`, and appends the two words that
 * ABI_INSPECT_SHELL_WITH takes before its command. The store is open. */
bool nix_spec_map_packages(struct mapped_file *image, struct string_list *words,
                           struct session *session, const struct string_list *packages,
                           struct error *err);
