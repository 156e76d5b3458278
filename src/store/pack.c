#include "store/pack.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Seeking reads hundreds of megabytes, where SHA-256 would take as long as unpacking. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAGIC "RWDPAGES"

enum { VERSION = 1, MAGIC_SIZE = sizeof MAGIC - 1, FLUSH_SIZE = 1 << 20, GUESSES = 4 };

struct header {
    char magic[MAGIC_SIZE];
    uint64_t version;
};

struct footer {
    uint64_t count;
};

static bool damaged(const struct pack *pack, const char *part, struct error *err) {
    return error_set(err, "%s is damaged: %s is not valid", pack->path, part);
}

bool pack_open(struct pack *out, const struct store *store, const struct digest *name,
               struct error *err) {
    *out = (struct pack){.path = store_path(store, STORE_PAGES, name), .name = *name};
    struct header header;
    struct footer footer;
    if (!file_map(&out->file, out->path, err))
        return false;
    if (out->file.size < sizeof header + sizeof footer || out->file.size % sizeof footer)
        return damaged(out, "its size", err);
    size_t end = out->file.size - sizeof footer;
    memcpy(&header, out->file.data, sizeof header);
    memcpy(&footer, out->file.data + end, sizeof footer);
    if (memcmp(header.magic, MAGIC, MAGIC_SIZE) != 0)
        return damaged(out, "its header", err);
    if (header.version != VERSION)
        return error_set(err, "%s is damaged or from a newer release: it has format %" PRIu64,
                         out->path, header.version);
    if (footer.count > (end - sizeof header) / sizeof(struct pack_entry))
        return damaged(out, "its index", err);
    out->count = footer.count;
    out->entries = (const struct pack_entry *)(out->file.data + end) - out->count;
    return true;
}

void pack_close(struct pack *pack) {
    file_unmap(&pack->file);
    free(pack->path);
    *pack = (struct pack){0};
}

bool pack_check_index(const struct pack *pack, struct error *err) {
    struct digest found =
        digest_of(pack->entries, pack->count * sizeof *pack->entries + sizeof(struct footer));
    return digest_equal(&found, &pack->name) || damaged(pack, "its index", err);
}

static uint64_t leading_bits(const struct digest *id) {
    uint32_t bits = 0;
    memcpy(&bits, id, sizeof bits);
    return be32toh(bits);
}

/* Digests are spread evenly, so a few guesses by proportion come close, and halving does the rest.
 */
const struct pack_entry *pack_find(const struct pack *pack, const struct digest *id) {
    uint64_t key = leading_bits(id);
    uint64_t low_key = 0;
    uint64_t high_key = UINT32_MAX;
    for (size_t low = 0, high = pack->count, tries = 0; low < high; tries++) {
        size_t at = low + (high - low) / 2;
        if (tries < GUESSES)
            at = low + (high - low) * (key - low_key) / (high_key - low_key + 1);
        int order = memcmp(id, &pack->entries[at].id, sizeof *id);
        if (order == 0)
            return &pack->entries[at];
        if (order < 0) {
            high = at;
            high_key = leading_bits(&pack->entries[at].id);
        } else {
            low = at + 1;
            low_key = leading_bits(&pack->entries[at].id);
        }
    }
    return NULL;
}

static uint64_t checksum_of(const struct digest *id, const uint8_t *stored, size_t size) {
    return XXH3_64bits(stored, size) ^ XXH3_64bits(id, sizeof *id);
}

bool pack_read(const struct pack *pack, const struct pack_entry *entry, const uint8_t **stored,
               struct error *err) {
    if (entry->size > STORED_PAGE_SIZE || (uint64_t)entry->offset + entry->size > pack->file.size)
        return damaged(pack, "its index", err);
    *stored = pack->file.data + entry->offset;
    return checksum_of(&entry->id, *stored, entry->size) == entry->checksum ||
           damaged(pack, "a page in it", err);
}

size_t pack_writer_count(const struct pack_writer *writer) {
    return BUFFER_COUNT(&writer->entries, struct pack_entry);
}

static bool write_out(struct pack_writer *writer, const struct store *store, struct buffer *bytes,
                      struct error *err) {
    const char *folder = store_folder_path(store, STORE_PAGES);
    if (!file_write_fd(writer->file.fd, folder, bytes->data, bytes->size, err))
        return false;
    writer->written += bytes->size;
    buffer_truncate(bytes, 0);
    return true;
}

bool pack_writer_add(struct pack_writer *writer, const struct store *store, const struct digest *id,
                     const uint8_t *stored, size_t size, struct error *err) {
    if (!writer->file.temporary_path) {
        if (!store_begin(store, &writer->file, err))
            return false;
        buffer_append(&writer->outgoing, &(struct header){MAGIC, VERSION}, sizeof(struct header));
    }
    struct pack_entry entry = {*id, (uint32_t)(writer->written + writer->outgoing.size),
                               (uint32_t)size, checksum_of(id, stored, size)};
    buffer_append(&writer->entries, &entry, sizeof entry);
    buffer_append(&writer->outgoing, stored, size);
    return writer->outgoing.size < FLUSH_SIZE || write_out(writer, store, &writer->outgoing, err);
}

static int compare_entries(const void *first, const void *second) {
    return memcmp(first, second, sizeof(struct digest));
}

bool pack_writer_commit(struct pack_writer *writer, const struct store *store, bool durable,
                        struct digest *name, struct error *err) {
    struct footer footer = {pack_writer_count(writer)};
    struct buffer *outgoing = &writer->outgoing;
    qsort(writer->entries.data, footer.count, sizeof(struct pack_entry), compare_entries);
    buffer_append(&writer->entries, &footer, sizeof footer);
    *name = digest_of(writer->entries.data, writer->entries.size);
    buffer_pad(outgoing, outgoing->size + -(writer->written + outgoing->size) % sizeof footer);
    bool ok = write_out(writer, store, outgoing, err) &&
              write_out(writer, store, &writer->entries, err) &&
              store_commit(store, &writer->file, STORE_PAGES, name, durable, err);
    pack_writer_discard(writer);
    return ok;
}

void pack_writer_discard(struct pack_writer *writer) {
    pending_file_discard(&writer->file);
    buffer_free(&writer->entries);
    buffer_free(&writer->outgoing);
    writer->written = 0;
}
