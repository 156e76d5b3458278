#include "debug/reverse/checkpoints.h"

#include "machine/parts.h"

#include <stdlib.h>
#include <string.h>

enum { MIN_CHECKPOINTS = 4, MAX_CHECKPOINTS = 48, MAX_HELD_PAGES = (1 << 30) / ENGINE_PAGE_SIZE };

struct kept_page {
    struct digest digest;
    uint8_t *contents; /* while it has users, unless it is stored */
    uint32_t users;
    bool stored;
};

static struct kept_page *page_for(struct checkpoints *list, const struct digest *digest) {
    for (uint64_t key = digest_key(digest);; key++) {
        uint64_t *number = u64_map_at(&list->index, key);
        if (!*number) {
            buffer_append(&list->pages, &(struct kept_page){.digest = *digest},
                          sizeof(struct kept_page));
            *number = BUFFER_COUNT(&list->pages, struct kept_page);
        }
        struct kept_page *page = (struct kept_page *)list->pages.data + (*number - 1);
        if (digest_equal(&page->digest, digest))
            return page;
    }
}

static size_t entry_count(const struct buffer *entries) {
    return BUFFER_COUNT(entries, struct page_entry);
}

static const struct page_entry *entry_at(const struct buffer *entries, size_t index) {
    return (const struct page_entry *)entries->data + index;
}

static void drop(struct checkpoints *list, size_t index) {
    struct checkpoint *checkpoint = &list->items[index];
    for (size_t i = 0; i < entry_count(&checkpoint->entries); i++) {
        struct kept_page *page = page_for(list, &entry_at(&checkpoint->entries, i)->digest);
        if (--page->users == 0 && page->contents) {
            free(page->contents);
            page->contents = NULL;
            list->held_pages--;
        }
    }
    buffer_free(&checkpoint->state);
    buffer_free(&checkpoint->entries);
    memmove(checkpoint, checkpoint + 1, (--list->count - index) * sizeof *checkpoint);
}

void checkpoints_free(struct checkpoints *list) {
    for (size_t i = 0; i < list->count; i++) {
        buffer_free(&list->items[i].state);
        buffer_free(&list->items[i].entries);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&list->pages, struct kept_page); i++)
        free(((struct kept_page *)list->pages.data)[i].contents);
    free(list->items);
    buffer_free(&list->pages);
    u64_map_free(&list->index);
    *list = (struct checkpoints){0};
}

void checkpoints_note_stored(struct checkpoints *list, struct machine *machine) {
    AUTO_BUFFER struct buffer entries = {0};
    machine_list_pages(machine, &entries);
    for (size_t i = 0; i < entry_count(&entries); i++)
        page_for(list, &entry_at(&entries, i)->digest)->stored = true;
}

/* The one that is closest to its predecessor, for how far it is from `now`. */
static size_t least_useful(const struct checkpoints *list, uint64_t now) {
    size_t found = 0;
    double least = 0;
    for (size_t i = 1; i < list->count; i++) {
        const struct checkpoint *at = &list->items[i];
        if (at->altered != at[-1].altered || at->time == now)
            continue;
        uint64_t distance = at->time < now ? now - at->time : at->time - now;
        double use = (double)(at->time - at[-1].time) / (double)distance;
        if (!found || use < least) {
            found = i;
            least = use;
        }
    }
    return found;
}

static bool comes_after(const struct checkpoint *a, const struct checkpoint *b) {
    return a->altered != b->altered ? a->altered : a->time > b->time;
}

void checkpoints_take(struct checkpoints *list, struct machine *machine, uint64_t next_event,
                      bool altered) {
    struct checkpoint taken = {
        .time = machine_position(machine).moment,
        .next_event = next_event,
        .altered = altered,
    };
    const struct checkpoint *known = checkpoints_find(list, taken.time, altered);
    if (known && known->time == taken.time)
        return;
    machine_save_state(machine, &taken.state);
    machine_list_pages(machine, &taken.entries);
    for (size_t i = 0; i < entry_count(&taken.entries); i++) {
        const struct page_entry *entry = entry_at(&taken.entries, i);
        struct kept_page *page = page_for(list, &entry->digest);
        page->users++;
        if (page->stored || page->contents)
            continue;
        page->contents = memory_resize(NULL, 1, ENGINE_PAGE_SIZE);
        memcpy(page->contents, machine_page(machine, entry->page), ENGINE_PAGE_SIZE);
        list->held_pages++;
    }

    list->items = memory_grow(list->items, &list->capacity, list->count + 1, sizeof taken);
    size_t at = list->count++;
    for (; at > 0 && comes_after(&list->items[at - 1], &taken); at--)
        list->items[at] = list->items[at - 1];
    list->items[at] = taken;
    while (list->count > MAX_CHECKPOINTS ||
           (list->count > MIN_CHECKPOINTS && list->held_pages > MAX_HELD_PAGES))
        drop(list, least_useful(list, taken.time));
}

void checkpoints_drop_altered(struct checkpoints *list) {
    while (list->count > 0 && list->items[list->count - 1].altered)
        drop(list, list->count - 1);
}

const struct checkpoint *checkpoints_find(const struct checkpoints *list, uint64_t time,
                                          bool altered) {
    for (size_t i = list->count; i-- > 0;)
        if (list->items[i].altered == altered && list->items[i].time <= time)
            return &list->items[i];
    return NULL;
}

struct page_supply {
    struct checkpoints *list;
    struct page_store *store;
};

static bool fill_pages(void *context, const struct wanted_page *wanted, size_t count,
                       struct error *err) {
    struct page_supply *supply = context;
    AUTO_FREE struct page_request *requests = memory_new(count + 1, sizeof *requests);
    size_t stored = 0;
    for (size_t i = 0; i < count; i++) {
        const struct kept_page *page = page_for(supply->list, &wanted[i].digest);
        if (page->contents)
            memcpy(wanted[i].contents, page->contents, ENGINE_PAGE_SIZE);
        else
            requests[stored++] = (struct page_request){wanted[i].digest, wanted[i].contents};
    }
    return stored == 0 || page_store_get_all(supply->store, requests, stored, err);
}

bool checkpoints_load(struct checkpoints *list, const struct checkpoint *checkpoint,
                      struct machine *machine, struct page_store *store, struct error *err) {
    struct page_supply supply = {list, store};
    return machine_load_parts(
        machine, (struct machine_bytes){checkpoint->state.data, checkpoint->state.size},
        (struct machine_bytes){checkpoint->entries.data, checkpoint->entries.size},
        &(struct page_source){fill_pages, &supply, false}, err);
}
