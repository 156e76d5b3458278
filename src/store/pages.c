#include "store/pages.h"

#include "base/resources.h"
#include "base/u64_map.h"
#include "store/claim.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

enum {
    /* Leaves out Huffman coding, whose tables cost a single page more time than they save space. */
    COMPRESSION_LEVEL = -1,
    /* Putting looks no further back than this, so that its time and memory do not grow with the
     * home. What that lets in twice, gc stores once. */
    RECENT_PACKS = 64,
    RECENT_PAGES = 2 * PACK_MAX_PAGES,
    /* How many pages are read between sheddings. Putting goes on beside a guest, so it is frugal.
     */
    EVICT_WHILE_PUTTING = 256,
    EVICT_WHILE_GETTING = 1 << 14,
    MAX_READERS = 16,
    PAGES_PER_TURN = 512, /* a huge page, which one thread should fault in */
};

struct known_pack {
    struct digest name;
    struct timespec made;
    struct pack pack;
    enum { PACK_UNOPENED, PACK_OPEN, PACK_BROKEN } state;
};

struct page_store {
    const struct store *store;
    bool listed;
    struct known_pack *packs; /* the latest to be made, or to have a page, first */
    size_t count, capacity;
    ZSTD_DCtx *unpacker;

    ZSTD_CCtx *packer;
    struct pack_writer writer;
    struct u64_map unnamed; /* from a digest's key to one more than its index in the writer */
    uint64_t added, reads;
};

struct page_store *page_store_open(const struct store *store) {
    struct page_store *pages = memory_new(1, sizeof *pages);
    pages->store = store;
    return pages;
}

void page_store_close(struct page_store *pages) {
    if (!pages)
        return;
    for (size_t i = 0; i < pages->count; i++)
        pack_close(&pages->packs[i].pack);
    free(pages->packs);
    ZSTD_freeDCtx(pages->unpacker);
    ZSTD_freeCCtx(pages->packer);
    pack_writer_discard(&pages->writer);
    u64_map_free(&pages->unnamed);
    free(pages);
}

void page_store_close_at(struct page_store **pages) {
    page_store_close(*pages);
}

static int compare_newest_first(const void *first, const void *second) {
    const struct timespec *a = &((const struct known_pack *)first)->made;
    const struct timespec *b = &((const struct known_pack *)second)->made;
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec < b->tv_sec ? 1 : -1;
    return (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

static struct known_pack *add_pack(struct page_store *pages, const struct digest *name) {
    pages->packs =
        memory_grow(pages->packs, &pages->capacity, pages->count + 1, sizeof *pages->packs);
    pages->packs[pages->count] = (struct known_pack){.name = *name};
    return &pages->packs[pages->count++];
}

static bool list_packs(struct page_store *pages, struct error *err) {
    AUTO_FREE struct digest *names = NULL;
    size_t count = 0;
    if (pages->listed)
        return true;
    store_claim(pages->store, CLAIM_PAGES, NULL);
    if (!store_list(pages->store, STORE_PAGES, &names, &count, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = store_path(pages->store, STORE_PAGES, &names[i]);
        struct stat status;
        if (stat(path, &status) == 0)
            add_pack(pages, &names[i])->made = status.st_mtim;
    }
    if (pages->count)
        qsort(pages->packs, pages->count, sizeof *pages->packs, compare_newest_first);
    pages->unpacker = ZSTD_createDCtx();
    pages->listed = true;
    return true;
}

/* One that cannot be opened has no entries. */
static const struct pack *pack_at(struct page_store *pages, size_t index) {
    struct known_pack *known = &pages->packs[index];
    struct error ignored; /* explain_missing() meets it again */
    if (known->state == PACK_UNOPENED)
        known->state =
            pack_open(&known->pack, pages->store, &known->name, &ignored) ? PACK_OPEN : PACK_BROKEN;
    return &known->pack;
}

static void move_to_front(struct page_store *pages, size_t index) {
    struct known_pack moved = pages->packs[index];
    memmove(pages->packs + 1, pages->packs, index * sizeof moved);
    pages->packs[0] = moved;
}

static bool unpack(ZSTD_DCtx *unpacker, const struct pack *pack, const struct pack_entry *entry,
                   uint8_t *page, struct error *err) {
    const uint8_t *stored = NULL;
    if (!pack_read(pack, entry, &stored, err))
        return false;
    if (page && entry->size == STORED_PAGE_SIZE)
        memcpy(page, stored, STORED_PAGE_SIZE);
    else if (page && ZSTD_decompressDCtx(unpacker, page, STORED_PAGE_SIZE, stored, entry->size) !=
                         STORED_PAGE_SIZE)
        return error_set(err, "%s is damaged: a page in it cannot be unpacked", pack->path);
    return true;
}

/* Damage to an index looks like a page that is not there. */
static bool explain_missing(const struct page_store *pages, const struct digest *id,
                            struct error *err) {
    for (size_t i = 0; i < pages->count; i++) {
        AUTO_PACK struct pack pack = {0};
        if (!pack_open(&pack, pages->store, &pages->packs[i].name, err) ||
            !pack_check_index(&pack, err))
            return false;
    }
    char hex[DIGEST_HEX_SIZE];
    error_set(err, "page %s is missing from %s", digest_to_hex(id, hex),
              store_folder_path(pages->store, STORE_PAGES));
    err->code = ENOENT;
    return false;
}

/* Mapped pages count as resident, and the kernel maps many more than are read. */
static void note_read(struct page_store *pages, uint64_t period) {
    if (++pages->reads % period == 0)
        for (size_t i = 0; i < pages->count && i < RECENT_PACKS; i++)
            file_evict(&pages->packs[i].pack.file);
}

bool page_store_get(struct page_store *pages, const struct digest *id, uint8_t *page,
                    struct error *err) {
    bool found = false;
    if (!list_packs(pages, err))
        return false;
    for (size_t i = 0; i < pages->count; i++) {
        const struct pack *pack = pack_at(pages, i);
        const struct pack_entry *entry = pack_find(pack, id);
        found |= entry != NULL;
        if (entry && unpack(pages->unpacker, pack, entry, page, err)) {
            move_to_front(pages, i);
            note_read(pages, EVICT_WHILE_GETTING);
            return true;
        }
    }
    return found ? false : explain_missing(pages, id, err);
}

/* Threads take turns from it. What they cannot read is left for page_store_get(). */
struct batch {
    const struct page_store *pages;
    const struct page_request *requests;
    bool *done;
    size_t count;
    atomic_size_t next;
};

static void *read_batch(void *context) {
    struct batch *batch = context;
    const struct page_store *pages = batch->pages;
    ZSTD_DCtx *unpacker = ZSTD_createDCtx();
    struct error ignored;
    size_t latest = 0;
    for (size_t first; (first = atomic_fetch_add(&batch->next, PAGES_PER_TURN)) < batch->count;) {
        for (size_t i = first; i < first + PAGES_PER_TURN && i < batch->count; i++) {
            const struct page_request *request = &batch->requests[i];
            for (size_t tried = 0; tried <= pages->count && !batch->done[i]; tried++) {
                size_t index = tried ? tried - 1 : latest;
                const struct pack *pack = &pages->packs[index].pack;
                const struct pack_entry *entry = pack_find(pack, &request->id);
                batch->done[i] = entry && unpack(unpacker, pack, entry, request->page, &ignored);
                latest = batch->done[i] ? index : latest;
            }
        }
    }
    ZSTD_freeDCtx(unpacker);
    return NULL;
}

static size_t reader_count(size_t page_count) {
    size_t count = page_count / PAGES_PER_TURN;
    size_t cpus = count > 1 ? resources_cpus("") : 1;
    count = count < cpus ? count : cpus;
    return count < MAX_READERS ? count : MAX_READERS;
}

bool page_store_get_all(struct page_store *pages, const struct page_request *requests, size_t count,
                        struct error *err) {
    if (!list_packs(pages, err))
        return false;
    for (size_t i = 0; i < pages->count; i++)
        pack_at(pages, i);
    AUTO_FREE bool *done = memory_new(count + 1, sizeof *done);
    struct batch batch = {pages, requests, done, pages->count ? count : 0, 0};
    pthread_t helpers[MAX_READERS];
    size_t started = 0;
    for (size_t wanted = reader_count(batch.count); started + 1 < wanted; started++)
        if (pthread_create(&helpers[started], NULL, read_batch, &batch) != 0)
            break;
    read_batch(&batch);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    for (size_t i = 0; i < pages->count; i++)
        file_evict(&pages->packs[i].pack.file);
    for (size_t i = 0; i < count; i++)
        if (!done[i] && !page_store_get(pages, &requests[i].id, requests[i].page, err))
            return false;
    return true;
}

static bool is_recent(struct page_store *pages, const struct digest *id) {
    struct error ignored;
    for (size_t i = 0, seen = 0; i < pages->count && i < RECENT_PACKS && seen < RECENT_PAGES; i++) {
        const struct pack *pack = pack_at(pages, i);
        const struct pack_entry *entry = pack_find(pack, id);
        if (entry && unpack(NULL, pack, entry, NULL, &ignored)) {
            move_to_front(pages, i);
            note_read(pages, EVICT_WHILE_PUTTING);
            return true;
        }
        seen += pack->count;
    }
    return false;
}

bool page_store_commit(struct page_store *pages, struct error *err) {
    struct digest name;
    if (pack_writer_count(&pages->writer) == 0)
        return true;
    u64_map_free(&pages->unnamed);
    if (!pack_writer_commit(&pages->writer, pages->store, false, &name, err))
        return false;
    add_pack(pages, &name);
    move_to_front(pages, pages->count - 1);
    for (size_t i = 0; i < pages->count; i++)
        file_evict(&pages->packs[i].pack.file);
    return true;
}

bool page_store_put(struct page_store *pages, const struct digest *id, const uint8_t *page,
                    struct error *err) {
    uint64_t key = hash_bytes(0, id, sizeof *id);
    uint64_t number = u64_map_get(&pages->unnamed, key);
    const struct pack_entry *entries = (const struct pack_entry *)pages->writer.entries.data;
    if (!list_packs(pages, err))
        return false;
    if ((number && digest_equal(&entries[number - 1].id, id)) || is_recent(pages, id))
        return true;

    if (!pages->packer)
        pages->packer = ZSTD_createCCtx();
    uint8_t packed[ZSTD_COMPRESSBOUND(STORED_PAGE_SIZE)];
    size_t size = ZSTD_compressCCtx(pages->packer, packed, sizeof packed, page, STORED_PAGE_SIZE,
                                    COMPRESSION_LEVEL);
    bool smaller = !ZSTD_isError(size) && size < STORED_PAGE_SIZE;
    size = smaller ? size : STORED_PAGE_SIZE;
    if (!pack_writer_add(&pages->writer, pages->store, id, smaller ? packed : page, size, err))
        return false;
    pages->added += size + sizeof(struct pack_entry);
    *u64_map_at(&pages->unnamed, key) = pack_writer_count(&pages->writer);
    return pack_writer_count(&pages->writer) < PACK_MAX_PAGES || page_store_commit(pages, err);
}

uint64_t page_store_added(const struct page_store *pages) {
    return pages->added;
}
