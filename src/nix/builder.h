/* Works out the command, environment and files with which Nix would build a derivation. */
#pragma once

#include "nix/sandbox.h"

/* A zeroed one is empty. */
struct builder {
    struct string_list arguments;   /* the first is the program's path */
    struct string_list environment; /* "NAME=VALUE", in order of name */
    struct sandbox sandbox;         /* without a shell if Nix has none to give */
    struct string_list left_out;    /* those of Nix's `sandbox-paths` that are not in the store */
};

#define AUTO_BUILDER CLEANUP(builder_free)

/* Has Nix realise the inputs of the derivation at `path`, unless it is of a kind that cannot be
 * built in the guest. The caller releases *out, even after a failure. */
bool builder_plan(struct builder *out, const struct nix_host *host, const char *path,
                  uint64_t cores, struct error *err);

/* For a process that Nix has started in a builder's place, and that is in its sandbox: takes over
 * all that it was given. `outputs` has "NAME=PATH" for each. */
bool builder_inherit(struct builder *out, const struct string_list *arguments,
                     const struct string_list *outputs, uint64_t cores, struct error *err);

void builder_free(struct builder *builder);
