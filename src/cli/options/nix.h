/* The options and the operand that name a Nix derivation. */
#pragma once

#include "cli/options/arguments.h"

extern const struct option_group installable_options;

/* A zeroed one is empty. */
struct nix_request {
    bool any;                /* an installable or one of the options was given */
    const char *installable; /* or NULL */
    bool is_store_path;      /* it is the absolute path of a .drv, so nothing is to evaluate */
    struct string_list evaluation; /* the words that make Nix evaluate it */
};

#define AUTO_NIX_REQUEST CLEANUP(nix_request_free)

/* `installable` may be NULL. */
struct nix_request nix_request_read(const struct arguments *arguments, const char *installable);
void nix_request_free(struct nix_request *request);

/* Refuses the input options that a builder cannot have, since Nix decides them. */
bool nix_request_check_inputs(const struct arguments *arguments, struct error *err);

/* Whether a word that stands alone is meant for Nix, rather than being a program. */
bool nix_request_is_installable(const struct arguments *earlier, const char *word);

bool nix_request_is_derivation_file(const char *path);
