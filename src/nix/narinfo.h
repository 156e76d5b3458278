/* What a binary cache says of a store path. Signatures are not checked, since nothing is taken
 * from the cache but a hash to compare with. */
#pragma once

#include "base/digest.h"
#include "base/error.h"

/* Whether a cache is of a kind that can be asked: file://, http:// or https://. */
bool narinfo_can_ask(const char *cache);

/* If the cache lacks the path, it fails with ENOENT as the error's code. */
bool narinfo_ask(struct digest *hash, const char *cache, const char *store_path, struct error *err);
