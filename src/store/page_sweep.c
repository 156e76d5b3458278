#include "store/page_sweep.h"

#include <errno.h>
#include <stdlib.h>

enum page_state { PAGE_UNUSED, PAGE_WANTED, PAGE_PLACED };

enum {
    /* Old packs go as soon as this many of their pages have moved, so little spare space will do.
     */
    BATCH_PAGES = 1 << 14,
    PACK_HEADER_SIZE = 16,
    PACK_FOOTER_SIZE = 8,
};

struct sweeper {
    const struct store *store;
    bool dry_run;
    struct page_sweep *report;
    struct u64_map states; /* an enum page_state for each page */
    struct u64_map made;   /* the packs written here, which could have the name of an old one */

    /* The pack being filled, and the old ones that wait for it. */
    struct pack_writer writer;
    struct file_total moved;
    struct digest *emptied;
    size_t emptied_count, emptied_capacity;
    uint64_t emptied_pages;
};

static void sweeper_free(struct sweeper *sweeper) {
    u64_map_free(&sweeper->states);
    u64_map_free(&sweeper->made);
    pack_writer_discard(&sweeper->writer);
    free(sweeper->emptied);
}

static bool walk_run(const struct store *store, struct page_store *pages, const struct digest *run,
                     const struct page_visitor *visitor, struct error *err) {
    AUTO_KEYFRAMES struct keyframes list = {0};
    return keyframes_load(&list, store, run, UINT64_MAX, err) &&
           keyframes_walk(&list, pages, visitor, err);
}

static bool check_page(void *pages, unsigned level, uint64_t index UNUSED, const struct digest *id,
                       struct error *err) {
    return level > 0 || page_store_get(pages, id, NULL, err);
}

bool page_sweep_check_keyframes(const struct store *store, struct page_store *pages,
                                const struct digest *run, struct u64_map *walked,
                                struct error *err) {
    return walk_run(store, pages, run, &(struct page_visitor){check_page, pages, walked}, err);
}

static bool want_page(void *states, unsigned level UNUSED, uint64_t index UNUSED,
                      const struct digest *id, struct error *err UNUSED) {
    *u64_map_at(states, digest_key(id)) = PAGE_WANTED;
    return true;
}

static bool mark(struct sweeper *sweeper, const struct digest *runs, size_t count,
                 struct error *err) {
    const struct store *store = sweeper->store;
    AUTO_PAGE_STORE struct page_store *pages = page_store_open(store);
    AUTO_U64_MAP struct u64_map checked = {0};
    AUTO_U64_MAP struct u64_map marked = {0};
    struct page_visitor visitor = {want_page, &sweeper->states, &marked};
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = store_path(store, STORE_KEYFRAMES, &runs[i]);
        if (!(page_sweep_check_keyframes(store, pages, &runs[i], &checked, err)
                  ? walk_run(store, pages, &runs[i], &visitor, err)
                  : file_remove(path, sweeper->dry_run, &sweeper->report->damaged, err)))
            return false;
    }
    return true;
}

static bool check_open_pack(const struct pack *pack, struct error *err) {
    size_t end = PACK_HEADER_SIZE;
    if (!pack_check_index(pack, err))
        return false;
    for (size_t i = 0; i < pack->count; i++) {
        const uint8_t *stored = NULL;
        if (!pack_read(pack, &pack->entries[i], &stored, err))
            return false;
        end += pack->entries[i].size;
    }
    for (const uint8_t *at = pack->file.data + end; at < (const uint8_t *)pack->entries; at++)
        if (*at)
            return error_set(err, "%s is damaged: its padding is not valid", pack->path);
    return true;
}

bool page_sweep_check_pack(const struct store *store, const struct digest *name,
                           struct error *err) {
    AUTO_PACK struct pack pack = {0};
    return pack_open(&pack, store, name, err) && check_open_pack(&pack, err);
}

static size_t count_wanted(const struct sweeper *sweeper, const struct pack *pack) {
    size_t wanted = 0;
    for (size_t i = 0; i < pack->count; i++)
        wanted += u64_map_get(&sweeper->states, digest_key(&pack->entries[i].id)) == PAGE_WANTED;
    return wanted;
}

static bool remove_pack(const struct sweeper *sweeper, const struct digest *name,
                        struct error *err) {
    AUTO_FREE char *path = store_path(sweeper->store, STORE_PAGES, name);
    struct file_total removed = {0};
    if (!file_remove(path, sweeper->dry_run || u64_map_get(&sweeper->made, digest_key(name)),
                     &removed, err))
        return false;
    sweeper->report->pages.bytes += removed.bytes;
    return true;
}

/* Keeps a pack that is all wanted and removes one that is all unwanted, which takes no space. */
static bool sort_pack(struct sweeper *sweeper, const struct digest *name, bool *mixed,
                      struct error *err) {
    AUTO_PACK struct pack pack = {0};
    if (!pack_open(&pack, sweeper->store, name, err) && err->code)
        return false;
    size_t wanted = count_wanted(sweeper, &pack);
    *mixed = wanted > 0 && (wanted < pack.count || !check_open_pack(&pack, err));
    if (wanted == 0) {
        sweeper->report->pages.count += pack.count;
        return remove_pack(sweeper, name, err);
    }
    for (size_t i = 0; i < pack.count && !*mixed; i++)
        *u64_map_at(&sweeper->states, digest_key(&pack.entries[i].id)) = PAGE_PLACED;
    return true;
}

static bool finish_batch(struct sweeper *sweeper, struct error *err) {
    struct file_total moved = sweeper->moved;
    struct digest name;
    if (moved.count > 0 && !sweeper->dry_run) {
        if (!pack_writer_commit(&sweeper->writer, sweeper->store, true, &name, err))
            return false;
        *u64_map_at(&sweeper->made, digest_key(&name)) = 1;
    }
    for (size_t i = 0; i < sweeper->emptied_count; i++)
        if (!remove_pack(sweeper, &sweeper->emptied[i], err))
            return false;
    if (moved.count > 0)
        sweeper->report->pages.bytes -= PACK_HEADER_SIZE + moved.bytes +
                                        -moved.bytes % PACK_FOOTER_SIZE +
                                        moved.count * sizeof(struct pack_entry) + PACK_FOOTER_SIZE;
    sweeper->report->pages.count += sweeper->emptied_pages - moved.count;
    sweeper->moved = (struct file_total){0};
    sweeper->emptied_count = sweeper->emptied_pages = 0;
    return true;
}

static int compare_offsets(const void *first, const void *second) {
    uint32_t a = ((const struct pack_entry *)first)->offset;
    uint32_t b = ((const struct pack_entry *)second)->offset;
    return (a > b) - (a < b);
}

static bool empty_pack(struct sweeper *sweeper, const struct digest *name, struct error *err) {
    AUTO_PACK struct pack pack = {0};
    if (!pack_open(&pack, sweeper->store, name, err) ||
        (sweeper->moved.count + pack.count > BATCH_PAGES && !finish_batch(sweeper, err)))
        return false;
    /* Pages that were written together are read together. */
    AUTO_BUFFER struct buffer copy = {0};
    buffer_append(&copy, pack.entries, pack.count * sizeof *pack.entries);
    qsort(copy.data, pack.count, sizeof *pack.entries, compare_offsets);
    for (size_t i = 0; i < pack.count; i++) {
        const struct pack_entry *entry = (const struct pack_entry *)copy.data + i;
        const uint8_t *stored = NULL;
        if (u64_map_get(&sweeper->states, digest_key(&entry->id)) != PAGE_WANTED ||
            !pack_read(&pack, entry, &stored, err))
            continue;
        if (!sweeper->dry_run && !pack_writer_add(&sweeper->writer, sweeper->store, &entry->id,
                                                  stored, entry->size, err))
            return false;
        *u64_map_at(&sweeper->states, digest_key(&entry->id)) = PAGE_PLACED;
        sweeper->moved.count++;
        sweeper->moved.bytes += entry->size;
    }
    sweeper->emptied = memory_grow(sweeper->emptied, &sweeper->emptied_capacity,
                                   sweeper->emptied_count + 1, sizeof *name);
    sweeper->emptied[sweeper->emptied_count++] = *name;
    sweeper->emptied_pages += pack.count;
    return true;
}

bool page_sweep(struct page_sweep *out, const struct store *store, const struct digest *runs,
                size_t run_count, bool dry_run, struct error *err) {
    *out = (struct page_sweep){0};
    CLEANUP(sweeper_free) struct sweeper sweeper = {store, dry_run, .report = out};
    AUTO_FREE struct digest *packs = NULL;
    size_t count = 0;
    if (!mark(&sweeper, runs, run_count, err) ||
        !store_list(store, STORE_PAGES, &packs, &count, err))
        return false;
    size_t mixed_count = 0;
    for (size_t i = 0; i < count; i++) {
        bool mixed = false;
        if (!sort_pack(&sweeper, &packs[i], &mixed, err))
            return false;
        if (mixed)
            packs[mixed_count++] = packs[i];
    }
    bool ok = true;
    for (size_t i = 0; i < mixed_count && ok; i++)
        ok = empty_pack(&sweeper, &packs[i], err);
    ok = ok && finish_batch(&sweeper, err);
    out->short_of_space = !ok && (err->code == ENOSPC || err->code == EDQUOT);
    return ok || out->short_of_space;
}
