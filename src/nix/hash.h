/* SHA-256 hashes as Nix writes them. */
#pragma once

#include "base/digest.h"

#define NIX_HASH_PREFIX "sha256:"

enum { NIX_BASE32_DIGITS = 52, NIX_HASH_SIZE = sizeof NIX_HASH_PREFIX + NIX_BASE32_DIGITS };

/* In Nix's own base 32, after the prefix, as `nix-store -q --hash` prints it. Returns `text`. */
char *nix_hash_format(const struct digest *hash, char text[NIX_HASH_SIZE]);
/* The base 32 of a name's hash, with no prefix. The result points into `text`. */
const char *nix_hash_name(const char *name, char text[NIX_HASH_SIZE]);

/* Accepts "sha256:" or "sha256-", and then base 16, 32 or 64. */
bool nix_hash_parse(struct digest *out, const char *text);
