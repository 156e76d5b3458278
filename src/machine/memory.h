/* Keeps a digest of every page of guest memory, so that hashing, saving and restoring it cost only
 * the pages that have been written. */
#pragma once

#include "base/digest.h"
#include "engine/engine.h"

/* The bitmaps have a bit for each page. */
struct memory_tracker {
    struct engine *engine;
    uint64_t page_count;
    struct digest *digests; /* right for the pages that are `filled` and not `unhashed` */
    uint64_t *filled;       /* not all zeros, when last hashed */
    uint64_t *unhashed;     /* written since */
    uint64_t *changed;      /* written since the memory was as `base` has it */
    uint64_t *untaken;      /* written since memory_tracker_take() */
    uint64_t *fresh;        /* scratch, all clear between calls */
    struct digest base;     /* names a set of pages, or is all zeros */
};

/* The pages that are not all zeros, in rising order. Nothing in it need be aligned. */
struct page_set {
    uint64_t count;
    const uint8_t *entries; /* struct page_entry */
    const uint8_t *contents;
    /* Without `contents`, restoring leaves it to the caller, and lists here what is to be done. */
    struct buffer *wanted; /* of struct wanted_page */
};

struct page_entry {
    uint64_t page;
    struct digest digest;
};

struct wanted_page {
    struct digest digest;
    uint8_t *contents;
};

struct page_source {
    bool (*fill)(void *context, const struct wanted_page *pages, size_t count, struct error *err);
    void *context;
    /* Ask for each page only when it is first used. A machine that is not new ignores this. The
     * context must outlive the machine, whose runs fail once the source has. */
    bool lazy;
};

void memory_tracker_init(struct memory_tracker *memory, struct engine *engine, uint64_t size);
void memory_tracker_free(struct memory_tracker *memory);

void memory_tracker_hash(struct memory_tracker *memory, struct hasher *hasher);

/* How many pages held anything, or had been written, at the last hash, save or restore. */
uint64_t memory_tracker_touched(const struct memory_tracker *memory);

/* Append the two parts of a page set. The second also makes it the base, under that name. */
void memory_tracker_save_entries(struct memory_tracker *memory, struct buffer *out);
void memory_tracker_save_contents(struct memory_tracker *memory, const struct digest *name,
                                  struct buffer *out);

/* Writes only the pages that differ. The set's pages must be in order and inside the memory. */
void memory_tracker_restore(struct memory_tracker *memory, const struct page_set *set,
                            const struct digest *name);
/* Instead of that, for a new engine: leaves each page to the pager. */
void memory_tracker_defer(struct memory_tracker *memory, const struct page_set *set,
                          struct engine_pager pager);
/* Must follow either, once the wanted pages have been written too. */
void memory_tracker_finish_restore(struct memory_tracker *memory, const struct digest *name);

/* machine/parts.h describes these. */
void memory_tracker_follow(struct memory_tracker *memory, bool known);
uint64_t memory_tracker_count_untaken(struct memory_tracker *memory);
void memory_tracker_list_changed(struct memory_tracker *memory, struct buffer *numbers);
void memory_tracker_take(struct memory_tracker *memory, struct buffer *numbers);
void memory_tracker_adopt(struct memory_tracker *memory, const uint64_t *pages,
                          const struct digest *digests, size_t count);

struct page_entry page_set_entry(const struct page_set *set, uint64_t index);
