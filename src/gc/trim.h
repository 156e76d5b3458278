/* Keeps the home's caches under a size limit. The caches are whatever no stored run needs in order
 * to replay: keyframes, booted machines, and the garbage that gc/collect.h frees. */
#pragma once

#include "store/store.h"

#define TRIM_DEFAULT_LIMIT (1ULL << 30)

/* From $REWIND_CACHE_SIZE, or the default. */
bool trim_read_limit(uint64_t *limit, struct error *err);

/* Frees the oldest caches if there are more than `limit` bytes of them, but spares the newest run's
 * keyframes and the newest booted machine. Most calls only list three small folders. It does
 * nothing while another host is using the home. The store was opened with STORE_TIDY. */
bool trim_caches(const struct store *store, uint64_t limit, struct error *err);

/* Has the next call measure the whole home, since runs have been removed. */
void trim_soon(const struct store *store);
