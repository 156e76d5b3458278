/* A pack is one file of the page store, and never changes. docs/internals/formats.md describes the
 * bytes.
 *
 *     header | page... | entry... | footer
 *
 * Entries are sorted by digest, and the file is named by the hash of the entries and the footer. */
#pragma once

#include "store/store.h"

enum {
    STORED_PAGE_SIZE = 4096,
    /* Bounds a writer's memory, and keeps offsets within 32 bits. */
    PACK_MAX_PAGES = 1 << 17,
};

struct pack_entry {
    struct digest id; /* of the page as it is in memory */
    uint32_t offset;
    uint32_t size;     /* a zstd frame, or the page itself if this is STORED_PAGE_SIZE */
    uint64_t checksum; /* of the stored bytes and `id` */
};

/* A zeroed one is closed. Its functions may be called from several threads. */
struct pack {
    char *path;
    struct digest name;
    struct mapped_file file;
    const struct pack_entry *entries;
    size_t count;
};

#define AUTO_PACK CLEANUP(pack_close)

/* Reads only the header and the footer. The caller closes *out, even after a failure. */
bool pack_open(struct pack *out, const struct store *store, const struct digest *name,
               struct error *err);
void pack_close(struct pack *pack);

/* Checks the entries against the pack's name. */
bool pack_check_index(const struct pack *pack, struct error *err);
const struct pack_entry *pack_find(const struct pack *pack, const struct digest *id);
/* Gives an entry's stored bytes, once they have matched its checksum. */
bool pack_read(const struct pack *pack, const struct pack_entry *entry, const uint8_t **stored,
               struct error *err);

/* A pack being written. A zeroed one is empty. */
struct pack_writer {
    struct pending_file file;
    struct buffer entries, outgoing;
    uint64_t written;
};

#define AUTO_PACK_WRITER CLEANUP(pack_writer_discard)

size_t pack_writer_count(const struct pack_writer *writer);
/* There must be fewer than PACK_MAX_PAGES so far. */
bool pack_writer_add(struct pack_writer *writer, const struct store *store, const struct digest *id,
                     const uint8_t *stored, size_t size, struct error *err);
/* Names the pack, which must have a page, and leaves the writer empty. */
bool pack_writer_commit(struct pack_writer *writer, const struct store *store, bool durable,
                        struct digest *name, struct error *err);
void pack_writer_discard(struct pack_writer *writer);
