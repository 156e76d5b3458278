/* Files stored by content: kernels, inits, standard input and traces. */
#pragma once

#include "store/store.h"

/* Also repairs a stored copy that has been damaged. */
bool blob_put(const struct store *store, const void *data, size_t size, struct digest *id,
              struct error *err);

/* The same for a file, which is not read again for as long as it stays unchanged. */
bool blob_put_file(const struct store *store, const char *path, struct digest *id,
                   struct error *err);

/* Whether this file of the cache is a note of blob_put_file() about a blob that is still there. */
bool blob_recall(const struct store *store, const struct digest *stamp, struct digest *id);

/* Has the next blob_put_file() compare the stored copy, though its file is unchanged. */
void blob_distrust(const struct store *store, const struct digest *id);

/* Checks the contents against `id`, and mends a copy of a file that this command has put. `what`
 * names the blob in messages; the caller unmaps *out. */
bool blob_map(const struct store *store, const struct digest *id, const char *what,
              struct mapped_file *out, struct error *err);
