/* Asks a binary cache for the NAR hash of a store path. Signatures are not checked, since the hash
 * is only compared with. */
#pragma once

#include "base/digest.h"
#include "base/error.h"

/* Whether a cache is of a kind that can be asked: file://, http:// or https://. */
bool narinfo_can_ask(const char *cache);

/* If the cache lacks the path, it fails with ENOENT as the error's code. */
bool narinfo_ask(struct digest *hash, const char *cache, const char *store_path, struct error *err);
