/* Packs and unpacks the contents of the host's files in a .rwd file. There may be more of them than
 * a .rwd file can have entries, so they share one entry. It has each file that the inventories name
 * once, in the order of their digests and with nothing between. */
#pragma once

#include "base/file.h"
#include "input/host/tree.h"
#include "run/needs.h"
#include "store/rwd.h"

#define SHARE_KIND_CONTENTS "contents"

/* A zeroed one is empty. */
struct host_payload {
    struct payload_item *items;
    size_t count, capacity;
    uint64_t size;
    bool is_expected; /* there is an inventory, even if it names nothing */
    size_t entry;     /* one more than the index of the file's entry, or 0 */
};

/* Writes nothing if none of the files is an inventory. */
bool host_payload_export(struct rwd_writer *writer, const struct store *store,
                         const struct need *files, size_t count, struct error *err);

/* For reading: each inventory of the archive is added, and then the payload's entry is checked. */
bool host_payload_add_inventory(struct host_payload *payload, const struct buffer *inventory,
                                struct error *err);
bool host_payload_check(struct host_payload *payload, const struct rwd *archive, struct error *err);
/* Stores what the home lacks, durably, and adds that to *added. */
bool host_payload_import(const struct host_payload *payload, const struct rwd *archive,
                         const struct store *store, struct file_total *added, struct error *err);
void host_payload_free(struct host_payload *payload);
