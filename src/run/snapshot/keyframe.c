#include "run/snapshot/keyframe.h"

#include "machine/parts.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

_Static_assert((int)STORED_PAGE_SIZE == (int)ENGINE_PAGE_SIZE, "guest pages are stored whole");
_Static_assert(
    (int)KEYFRAMES_STATE_VERSION == (int)MACHINE_SNAPSHOT_VERSION,
    "replay compares states byte by byte, so lists with other states must be told apart");

#define MAX_STATE_SIZE (1ULL << 32)
#define NO_PAGE UINT64_MAX

static bool put_bytes(struct digest *root, struct buffer *bytes, struct page_store *pages,
                      struct error *err) {
    AUTO_PAGE_TREE struct page_tree tree = {0};
    buffer_pad(bytes, bytes->size + -bytes->size % STORED_PAGE_SIZE);
    for (size_t i = 0; i < bytes->size / STORED_PAGE_SIZE; i++) {
        const uint8_t *page = bytes->data + i * STORED_PAGE_SIZE;
        struct digest id = page_tree_id(page);
        if (pages && !page_tree_id_is_zero(&id) && !page_store_put(pages, &id, page, err))
            return false;
        page_tree_set(&tree, i, &id);
    }
    bool ok = page_tree_flush(&tree, pages, err);
    *root = tree.root;
    return ok;
}

bool keyframe_put_state(struct keyframe *keyframe, struct buffer *state, struct page_store *pages,
                        struct error *err) {
    keyframe->state_size = state->size;
    return put_bytes(&keyframe->state, state, pages, err);
}

bool keyframe_put_written(struct keyframe *keyframe, const uint64_t *numbers, size_t count,
                          struct page_store *pages, struct error *err) {
    AUTO_BUFFER struct buffer bits = {0};
    buffer_pad(&bits, count ? numbers[count - 1] / CHAR_BIT + 1 : 0);
    for (size_t i = 0; i < count; i++)
        bits.data[numbers[i] / CHAR_BIT] |= 1 << numbers[i] % CHAR_BIT;
    return put_bytes(&keyframe->written, &bits, pages, err);
}

bool keyframe_wrote_any(const struct keyframe *keyframe, const uint64_t *numbers, size_t count,
                        struct page_store *pages, bool *out, struct error *err) {
    uint8_t bits[STORED_PAGE_SIZE];
    uint64_t held = NO_PAGE;
    *out = false;
    for (size_t i = 0; i < count && !*out; i++) {
        uint64_t byte = numbers[i] / CHAR_BIT;
        if (byte / sizeof bits != held &&
            !page_tree_read(pages, &keyframe->written, byte / sizeof bits, bits, err))
            return false;
        held = byte / sizeof bits;
        *out = bits[byte % sizeof bits] >> numbers[i] % CHAR_BIT & 1;
    }
    return true;
}

static bool add_entry(void *entries, unsigned level, uint64_t index, const struct digest *id,
                      struct error *err UNUSED) {
    if (level == 0)
        buffer_append(entries, &(struct page_entry){index, *id}, sizeof(struct page_entry));
    return true;
}

static bool list_tree(struct page_store *pages, const struct digest *root, struct buffer *entries,
                      struct error *err) {
    return page_tree_walk(pages, root, &(struct page_visitor){add_entry, entries, NULL}, err);
}

static size_t entry_count(const struct buffer *entries) {
    return BUFFER_COUNT(entries, struct page_entry);
}

static const struct page_entry *entry_at(const struct buffer *entries, size_t index) {
    static const struct page_entry none = {.page = NO_PAGE};
    return index < entry_count(entries) ? (const struct page_entry *)entries->data + index : &none;
}

static bool read_state(const struct keyframe *keyframe, struct page_store *pages,
                       struct buffer *out, struct error *err) {
    AUTO_BUFFER struct buffer entries = {0};
    if (keyframe->state_size > MAX_STATE_SIZE)
        return error_set(err, "a keyframe has an impossible size");
    if (!list_tree(pages, &keyframe->state, &entries, err))
        return false;
    buffer_pad(out, keyframe->state_size + STORED_PAGE_SIZE);
    for (size_t i = 0; entry_at(&entries, i)->page < out->size / STORED_PAGE_SIZE; i++) {
        const struct page_entry *entry = entry_at(&entries, i);
        if (!page_store_get(pages, &entry->digest, out->data + entry->page * STORED_PAGE_SIZE, err))
            return false;
    }
    buffer_truncate(out, keyframe->state_size);
    return true;
}

static bool fill_pages(void *pages, const struct wanted_page *wanted, size_t count,
                       struct error *err) {
    if (count == 1)
        return page_store_get(pages, &wanted->digest, wanted->contents, err);
    AUTO_FREE struct page_request *requests = memory_new(count + 1, sizeof *requests);
    for (size_t i = 0; i < count; i++)
        requests[i] = (struct page_request){wanted[i].digest, wanted[i].contents};
    return page_store_get_all(pages, requests, count, err);
}

static bool check_pages(struct page_store *pages, const struct buffer *entries, struct error *err) {
    AUTO_FREE struct page_request *requests =
        memory_new(entry_count(entries) + 1, sizeof *requests);
    for (size_t i = 0; i < entry_count(entries); i++)
        requests[i].id = entry_at(entries, i)->digest;
    return page_store_get_all(pages, requests, entry_count(entries), err);
}

bool keyframe_load(const struct keyframe *keyframe, struct page_store *pages,
                   struct machine *machine, bool lazy, struct error *err) {
    AUTO_BUFFER struct buffer state = {0};
    AUTO_BUFFER struct buffer entries = {0};
    return read_state(keyframe, pages, &state, err) &&
           list_tree(pages, &keyframe->memory, &entries, err) &&
           (!lazy || check_pages(pages, &entries, err)) &&
           machine_load_parts(machine, (struct machine_bytes){state.data, state.size},
                              (struct machine_bytes){entries.data, entries.size},
                              &(struct page_source){fill_pages, pages, lazy}, err);
}

static void describe_page(struct difference *out, const struct keyframe *keyframe, uint64_t page,
                          const uint8_t *recorded, const uint8_t *replayed) {
    size_t at = 0;
    while (at + 1 < STORED_PAGE_SIZE && recorded[at] == replayed[at])
        at++;
    AUTO_FREE char *place =
        memory_format("at %" PRIu64 "+%" PRIu64 ", physical address %#" PRIx64, keyframe->step,
                      keyframe->after_step, page * STORED_PAGE_SIZE + at);
    difference_set(out, "memory", keyframe->step,
                   memory_format("%s holds 0x%02x", place, recorded[at]),
                   memory_format("%s holds 0x%02x", place, replayed[at]));
}

static bool describe_memory(const struct keyframe *keyframe, struct page_store *pages,
                            const struct machine *machine, const struct buffer *ours,
                            struct difference *out, struct error *err) {
    AUTO_BUFFER struct buffer theirs = {0};
    if (!list_tree(pages, &keyframe->memory, &theirs, err))
        return false;
    size_t i = 0;
    while (i < entry_count(ours) &&
           memcmp(entry_at(ours, i), entry_at(&theirs, i), sizeof(struct page_entry)) == 0)
        i++;
    const struct page_entry *entry = entry_at(&theirs, i);
    uint64_t page = entry->page < entry_at(ours, i)->page ? entry->page : entry_at(ours, i)->page;
    uint8_t recorded[STORED_PAGE_SIZE] = {0};
    if (page == NO_PAGE || !machine_page(machine, page))
        return error_set(err, "a keyframe does not fit the guest's memory");
    if (page == entry->page && !page_store_get(pages, &entry->digest, recorded, err))
        return false;
    describe_page(out, keyframe, page, recorded, machine_page(machine, page));
    return true;
}

static char *describe_state(const struct keyframe *keyframe) {
    char hex[DIGEST_HEX_SIZE];
    return memory_format("at %" PRIu64 "+%" PRIu64 ", the CPU, clock and threads hash to %s",
                         keyframe->step, keyframe->after_step,
                         digest_to_hex(&keyframe->state, hex));
}

bool keyframe_compare(const struct keyframe *keyframe, struct page_store *pages,
                      struct machine *machine, struct difference *out, struct error *err) {
    AUTO_BUFFER struct buffer entries = {0};
    AUTO_BUFFER struct buffer state = {0};
    AUTO_PAGE_TREE struct page_tree memory = {0};
    struct machine_position at = machine_position(machine);
    struct keyframe ours = {.step = at.step, .after_step = at.after_step};
    machine_list_pages(machine, &entries);
    machine_save_state(machine, &state);
    for (size_t i = 0; i < entry_count(&entries); i++)
        page_tree_set(&memory, entry_at(&entries, i)->page, &entry_at(&entries, i)->digest);
    if (!page_tree_flush(&memory, NULL, err) || !keyframe_put_state(&ours, &state, NULL, err))
        return false;
    if (!digest_equal(&memory.root, &keyframe->memory))
        return describe_memory(keyframe, pages, machine, &entries, out, err);
    if (!digest_equal(&ours.state, &keyframe->state))
        difference_set(out, "state", keyframe->step, describe_state(keyframe),
                       describe_state(&ours));
    return true;
}
