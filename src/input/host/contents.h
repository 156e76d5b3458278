/* Stores copies of the host's files in the home.
 *
 *     files/DIGEST    kept for as long as a run's inventory names it
 *     files/DIGEST.sums   as in input/cache/sums.h, unless the file is small
 *     files/stamps    leads from an unchanged file to its digest; losing it costs only time
 *
 * Whoever adds to them holds CLAIM_CONTENTS. */
#pragma once

#include "input/content.h"
#include "input/host/tree.h"
#include "store/store.h"

/* The caller frees each result. */
char *contents_directory(const struct store *store);
char *contents_path(const struct store *store, const struct digest *digest);
bool contents_list(const struct store *store, struct digest **names, size_t *count,
                   struct error *err);
bool contents_remove(const struct store *store, const struct digest *digest, bool dry_run,
                     struct file_total *total, struct error *err);
/* Removes the stamps, for when no contents are left. */
bool contents_forget(const struct store *store, bool dry_run, struct file_total *total,
                     struct error *err);

/* Each fails unless the part's bytes are stored and sound. The first reads them only if something
 * has written to them since they were stored, or they have no sums. */
bool contents_check(const struct store *store, const struct host_part *part, struct error *err);
bool contents_verify(const struct store *store, const struct host_part *part, struct error *err);
/* Does either for every part of an inventory. */
bool contents_check_all(const struct store *store, const struct digest *inventory, bool thoroughly,
                        struct error *err);
/* The bytes are within the part, which has been put, recalled or checked. The first checks them,
 * and mends the copy of a file that this command has found on the host. */
bool contents_read(const struct store *store, const struct host_part *part, uint64_t offset,
                   void *data, size_t size, struct error *err);
bool contents_read_unchecked(const struct store *store, const struct host_part *part,
                             uint64_t offset, void *data, size_t size, struct error *err);

struct contents_writer {
    const struct store *store;
    int stamps;             /* or -1 */
    struct buffer unsynced; /* of struct digest */
};

bool contents_writer_open(struct contents_writer *out, const struct store *store,
                          struct error *err);
/* Accepts a zeroed one. */
void contents_writer_close(struct contents_writer *writer);

/* Does nothing if a sound copy is there. */
bool contents_put(struct contents_writer *writer, const void *data, size_t size,
                  struct digest *digest, struct error *err);
/* Makes all that has been put survive a crash of the host. */
bool contents_sync(struct contents_writer *writer, struct error *err);

/* Whether these bytes of this version of a file have been stored before, and still are. */
bool contents_recall(const struct contents_writer *writer, const struct file_version *version,
                     struct host_range range, struct digest *digest);
void contents_remember(const struct contents_writer *writer, const struct file_version *version,
                       struct host_range range, const struct digest *digest);
