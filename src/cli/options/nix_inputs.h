/* From an installable to the spec of a run that builds it. */
#pragma once

#include "cli/session.h"
#include "nix/builder.h"

/* How to read an INSTALLABLE. */
extern const struct option_group installable_options;

/* A zeroed one is empty. */
struct nix_inputs {
    struct nix_host host;
    struct builder builder;
};

#define AUTO_NIX_INPUTS CLEANUP(nix_inputs_free)

/* Whether a word that stands alone is meant for Nix, rather than being a program. */
bool nix_inputs_is_installable(const char *word);
/* Whether `check` was given a derivation. */
bool nix_inputs_are_given(const struct arguments *arguments);

/* As inputs_make_spec(). `installable` may be NULL. *inputs starts zeroed. */
bool nix_inputs_make_spec(struct run_spec *out, struct nix_inputs *inputs, struct session *session,
                          const struct arguments *arguments, const char *installable,
                          struct error *err);
/* The same for the builder in the operands, in the sandbox that Nix has started us in. */
bool nix_inputs_inherit_spec(struct run_spec *out, struct nix_inputs *inputs,
                             struct session *session, const struct arguments *arguments,
                             struct error *err);
void nix_inputs_free(struct nix_inputs *inputs);

/* Maps an image of the --with packages, and appends the two words that ABI_INSPECT_SHELL_WITH takes
 * before its command. The store is open. */
bool nix_inputs_map_packages(struct mapped_file *image, struct string_list *words,
                             struct session *session, const struct arguments *arguments,
                             struct error *err);
