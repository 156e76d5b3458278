#include "machine/memory.h"

#include <stdlib.h>
#include <string.h>

enum { WORD_BITS = 64 };

static const uint8_t zero_page[ENGINE_PAGE_SIZE];

static size_t word_count(const struct memory_tracker *memory) {
    return (memory->page_count + WORD_BITS - 1) / WORD_BITS;
}

static bool has_bit(const uint64_t *bitmap, uint64_t page) {
    return bitmap[page / WORD_BITS] >> page % WORD_BITS & 1;
}

static void set_bit(uint64_t *bitmap, uint64_t page, bool value) {
    uint64_t bit = 1ULL << page % WORD_BITS;
    bitmap[page / WORD_BITS] = (bitmap[page / WORD_BITS] & ~bit) | (value ? bit : 0);
}

/* Moves *page on to the first page, from there, whose bit is set. */
static bool find_bit(const struct memory_tracker *memory, const uint64_t *bitmap, uint64_t *page) {
    while (*page < memory->page_count) {
        uint64_t rest = bitmap[*page / WORD_BITS] >> *page % WORD_BITS;
        if (rest) {
            *page += __builtin_ctzll(rest);
            return true;
        }
        *page = (*page / WORD_BITS + 1) * WORD_BITS;
    }
    return false;
}

static void clear_bits(const struct memory_tracker *memory, uint64_t *bitmap) {
    memset(bitmap, 0, word_count(memory) * sizeof *bitmap);
}

static const uint8_t *page_at(const struct memory_tracker *memory, uint64_t page) {
    return engine_memory(memory->engine, page * ENGINE_PAGE_SIZE, ENGINE_PAGE_SIZE);
}

void memory_tracker_init(struct memory_tracker *memory, struct engine *engine, uint64_t size) {
    *memory = (struct memory_tracker){.engine = engine, .page_count = size / ENGINE_PAGE_SIZE};
    memory->digests = memory_new(memory->page_count, sizeof *memory->digests);
    memory->filled = memory_new(word_count(memory), sizeof(uint64_t));
    memory->unhashed = memory_new(word_count(memory), sizeof(uint64_t));
    memory->changed = memory_new(word_count(memory), sizeof(uint64_t));
    memory->untaken = memory_new(word_count(memory), sizeof(uint64_t));
    memory->fresh = memory_new(word_count(memory), sizeof(uint64_t));
}

void memory_tracker_free(struct memory_tracker *memory) {
    free(memory->digests);
    free(memory->filled);
    free(memory->unhashed);
    free(memory->changed);
    free(memory->untaken);
    free(memory->fresh);
}

uint64_t memory_tracker_touched(const struct memory_tracker *memory) {
    uint64_t pages = 0;
    for (size_t i = 0; i < word_count(memory); i++)
        pages += __builtin_popcountll(memory->filled[i] | memory->changed[i]);
    return pages;
}

static void collect_writes(struct memory_tracker *memory) {
    engine_take_dirty(memory->engine, memory->fresh);
    for (size_t i = 0; i < word_count(memory); i++) {
        uint64_t written = memory->fresh[i];
        if (!written)
            continue;
        memory->unhashed[i] |= written;
        memory->changed[i] |= written;
        memory->untaken[i] |= written;
        memory->fresh[i] = 0;
    }
}

void memory_tracker_follow(struct memory_tracker *memory, bool known) {
    collect_writes(memory);
    for (size_t i = 0; i < word_count(memory); i++)
        memory->untaken[i] = known ? 0 : memory->filled[i] | memory->unhashed[i];
}

uint64_t memory_tracker_count_untaken(struct memory_tracker *memory) {
    uint64_t count = 0;
    collect_writes(memory);
    for (size_t i = 0; i < word_count(memory); i++)
        count += __builtin_popcountll(memory->untaken[i]);
    return count;
}

void memory_tracker_list_changed(struct memory_tracker *memory, struct buffer *numbers) {
    collect_writes(memory);
    for (uint64_t page = 0; find_bit(memory, memory->changed, &page); page++)
        buffer_append(numbers, &page, sizeof page);
}

void memory_tracker_take(struct memory_tracker *memory, struct buffer *numbers) {
    collect_writes(memory);
    for (uint64_t page = 0; find_bit(memory, memory->untaken, &page); page++)
        buffer_append(numbers, &page, sizeof page);
    clear_bits(memory, memory->untaken);
}

/* A write that the engine has yet to report will make its page unhashed again. */
void memory_tracker_adopt(struct memory_tracker *memory, const uint64_t *pages,
                          const struct digest *digests, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (has_bit(memory->untaken, pages[i]))
            continue;
        memory->digests[pages[i]] = digests[i];
        set_bit(memory->filled, pages[i], !digest_equal(&digests[i], &(struct digest){0}));
        set_bit(memory->unhashed, pages[i], false);
    }
}

static void update_digests(struct memory_tracker *memory) {
    collect_writes(memory);
    for (uint64_t page = 0; find_bit(memory, memory->unhashed, &page); page++) {
        const uint8_t *contents = page_at(memory, page);
        bool filled = memcmp(contents, zero_page, ENGINE_PAGE_SIZE) != 0;
        set_bit(memory->filled, page, filled);
        if (filled)
            memory->digests[page] = digest_of(contents, ENGINE_PAGE_SIZE);
    }
    clear_bits(memory, memory->unhashed);
}

void memory_tracker_save_entries(struct memory_tracker *memory, struct buffer *out) {
    update_digests(memory);
    for (uint64_t page = 0; find_bit(memory, memory->filled, &page); page++) {
        struct page_entry entry = {page, memory->digests[page]};
        buffer_append(out, &entry, sizeof entry);
    }
}

void memory_tracker_hash(struct memory_tracker *memory, struct hasher *hasher) {
    AUTO_BUFFER struct buffer entries = {0};
    memory_tracker_save_entries(memory, &entries);
    hasher_add_u64(hasher, memory->page_count);
    hasher_add(hasher, entries.data, entries.size);
}

void memory_tracker_save_contents(struct memory_tracker *memory, const struct digest *name,
                                  struct buffer *out) {
    for (uint64_t page = 0; find_bit(memory, memory->filled, &page); page++)
        buffer_append(out, page_at(memory, page), ENGINE_PAGE_SIZE);
    clear_bits(memory, memory->changed);
    memory->base = *name;
}

struct page_entry page_set_entry(const struct page_set *set, uint64_t index) {
    struct page_entry entry;
    memcpy(&entry, set->entries + index * sizeof entry, sizeof entry);
    return entry;
}

/* `digest` is NULL for zeros. A page that is known to hold zeros is not read, which would make the
 * host fault twice. */
static void restore_page(struct memory_tracker *memory, uint64_t page, const uint8_t *contents,
                         const struct digest *digest, struct buffer *wanted) {
    bool same = false;
    if (has_bit(memory->unhashed, page))
        same = contents && memcmp(page_at(memory, page), contents, ENGINE_PAGE_SIZE) == 0;
    else if (has_bit(memory->filled, page))
        same = digest && digest_equal(digest, &memory->digests[page]);
    else
        same = !digest;
    if (!same) {
        uint8_t *to =
            engine_memory_writable(memory->engine, page * ENGINE_PAGE_SIZE, ENGINE_PAGE_SIZE);
        if (contents)
            memcpy(to, contents, ENGINE_PAGE_SIZE);
        else if (digest)
            buffer_append(wanted, &(struct wanted_page){*digest, to}, sizeof(struct wanted_page));
    }
    set_bit(memory->filled, page, digest != NULL);
    if (digest)
        memory->digests[page] = *digest;
}

/* The first from `start` on that is not of an earlier page. No two are of one page, which bounds
 * how far off it can be. */
static uint64_t find_entry(const struct page_set *set, uint64_t start, uint64_t page) {
    if (start == set->count || page_set_entry(set, start).page >= page)
        return start;
    uint64_t end = start + (page - page_set_entry(set, start).page);
    for (end = end < set->count ? end : set->count; start < end;) {
        uint64_t middle = start + (end - start) / 2;
        if (page_set_entry(set, middle).page < page)
            start = middle + 1;
        else
            end = middle;
    }
    return start;
}

void memory_tracker_restore(struct memory_tracker *memory, const struct page_set *set,
                            const struct digest *name) {
    collect_writes(memory);
    if (!digest_equal(name, &memory->base)) {
        for (size_t i = 0; i < word_count(memory); i++)
            memory->changed[i] |= memory->filled[i];
        for (uint64_t i = 0; i < set->count; i++)
            set_bit(memory->changed, page_set_entry(set, i).page, true);
    }

    uint64_t next = 0;
    for (uint64_t page = 0; find_bit(memory, memory->changed, &page); page++) {
        next = find_entry(set, next, page);
        if (next < set->count && page_set_entry(set, next).page == page) {
            struct page_entry entry = page_set_entry(set, next);
            const uint8_t *contents =
                set->contents ? set->contents + next * ENGINE_PAGE_SIZE : NULL;
            restore_page(memory, page, contents, &entry.digest, set->wanted);
        } else {
            restore_page(memory, page, zero_page, NULL, NULL);
        }
    }
}

void memory_tracker_defer(struct memory_tracker *memory, const struct page_set *set,
                          struct engine_pager pager) {
    for (uint64_t i = 0; i < set->count; i++) {
        struct page_entry entry = page_set_entry(set, i);
        set_bit(memory->filled, entry.page, true);
        memory->digests[entry.page] = entry.digest;
    }
    engine_defer_pages(memory->engine, memory->filled, pager);
}

void memory_tracker_finish_restore(struct memory_tracker *memory, const struct digest *name) {
    /* The engine has seen our own writes, which leave nothing to hash. */
    engine_take_dirty(memory->engine, memory->unhashed);
    clear_bits(memory, memory->unhashed);
    clear_bits(memory, memory->changed);
    memory->base = *name;
}
