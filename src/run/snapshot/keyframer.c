#include "run/snapshot/keyframer.h"

#include "machine/parts.h"
#include "run/snapshot/keyframe.h"
#include "run/snapshot/staging.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

/* Keyframes come further apart when that keeps their cost within these bounds, which are for the
 * default interval and move with it. */
enum {
    RUNNING_PER_COPYING = 20, /* the guest runs this many times as long as it waits */
    TIME_PER_STORING = 2,     /* the other thread rests as long as it works */
    NS_PER_STORED_BYTE = 16,  /* 60 MiB a second... */
    FIRST_NS_PER_PAGE = 1000, /* a guess at the copying, until it has been timed */
};
#define SLOWING_BYTES (2ULL << 30) /* ...and that much again for each time this has been stored */
#define NEVER UINT64_MAX
#define SPARED_DISK_BYTES (256ULL << 20)

/* While `working`, the worker has everything from `pages` on to itself. */
struct keyframer {
    const struct store *store;
    uint64_t interval_ns;
    uint64_t taken_ns, due_ns;
    uint64_t copied_pages, copying_ns;
    bool following, working;
    uint64_t written_since; /* from when the changes are all the writes there were, or NEVER */
    pthread_t worker;
    atomic_bool finished, abandoned;

    struct page_store *pages; /* NULL after a failure */
    struct page_tree memory;
    struct keyframes taken;
    struct keyframe next;
    struct buffer state, numbers;
    struct staging staging;
    struct buffer digests; /* of the first so many of `numbers` */
    uint64_t rest_ns;      /* what storing the last one calls for */
};

static uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

struct keyframer *keyframer_create(const struct store *store, uint64_t interval_ns) {
    if (interval_ns == 0)
        return NULL;
    struct keyframer *keyframer = memory_new(1, sizeof *keyframer);
    keyframer->store = store;
    keyframer->interval_ns = interval_ns;
    keyframer->written_since = NEVER;
    keyframer->taken_ns = units_host_ns();
    keyframer->pages = page_store_open(store);
    return keyframer;
}

void keyframer_build_on(struct keyframer *keyframer, struct machine *machine) {
    AUTO_BUFFER struct buffer list = {0};
    machine_list_pages(machine, &list);
    const struct page_entry *entries = (const struct page_entry *)list.data;
    for (size_t i = 0; i < BUFFER_COUNT(&list, *entries); i++)
        page_tree_set(&keyframer->memory, entries[i].page, &entries[i].digest);
    machine_follow_changes(machine, true);
    keyframer->written_since = machine_position(machine).moment;
    keyframer->following = true;
}

void keyframer_delay(struct keyframer *keyframer, uint64_t intervals) {
    keyframer->due_ns = keyframer->taken_ns + intervals * keyframer->interval_ns;
}

static void join(struct keyframer *keyframer) {
    if (keyframer->working)
        pthread_join(keyframer->worker, NULL);
    keyframer->working = false;
}

void keyframer_destroy(struct keyframer *keyframer) {
    if (!keyframer)
        return;
    keyframer->abandoned = true;
    join(keyframer);
    page_store_close(keyframer->pages);
    page_tree_free(&keyframer->memory);
    keyframes_free(&keyframer->taken);
    buffer_free(&keyframer->state);
    buffer_free(&keyframer->numbers);
    buffer_free(&keyframer->digests);
    staging_free(&keyframer->staging);
    free(keyframer);
}

void keyframer_destroy_at(struct keyframer **keyframer) {
    keyframer_destroy(*keyframer);
}

/* The space goes back to the run, whose trace matters more. */
static void give_up(struct keyframer *keyframer) {
    page_store_close(keyframer->pages);
    keyframer->pages = NULL;
    staging_free(&keyframer->staging);
}

static bool store_keyframe(struct keyframer *keyframer, struct error *err) {
    const uint64_t *numbers = (const uint64_t *)keyframer->numbers.data;
    for (size_t i = 0; i < BUFFER_COUNT(&keyframer->numbers, *numbers); i++) {
        const uint8_t *page = NULL;
        if (keyframer->abandoned)
            return true;
        if (!staging_next(&keyframer->staging, &page, err))
            return false;
        struct digest id = page_tree_id(page);
        if (!page_tree_id_is_zero(&id) && !page_store_put(keyframer->pages, &id, page, err))
            return false;
        page_tree_set(&keyframer->memory, numbers[i], &id);
        buffer_append(&keyframer->digests, &id, sizeof id);
    }
    size_t written = keyframer->next.written_span ? BUFFER_COUNT(&keyframer->numbers, *numbers) : 0;
    if (!page_tree_flush(&keyframer->memory, keyframer->pages, err) ||
        !keyframe_put_written(&keyframer->next, numbers, written, keyframer->pages, err) ||
        !keyframe_put_state(&keyframer->next, &keyframer->state, keyframer->pages, err))
        return false;
    keyframer->next.memory = keyframer->memory.root;
    keyframes_add(&keyframer->taken, &keyframer->next);
    return true;
}

static void *work(void *context) {
    struct keyframer *keyframer = context;
    uint64_t before = page_store_added(keyframer->pages);
    struct error ignored;
    if (store_keyframe(keyframer, &ignored)) {
        uint64_t writing_ns = (page_store_added(keyframer->pages) - before) * NS_PER_STORED_BYTE;
        keyframer->rest_ns =
            larger(units_thread_ns() * TIME_PER_STORING, writing_ns * (1 + before / SLOWING_BYTES));
    } else {
        give_up(keyframer);
    }
    keyframer->finished = true;
    return NULL;
}

static void hand_over_digests(struct keyframer *keyframer, struct machine *machine) {
    if (keyframer->digests.size > 0)
        machine_adopt_digests(machine, (const uint64_t *)keyframer->numbers.data,
                              (const struct digest *)keyframer->digests.data,
                              BUFFER_COUNT(&keyframer->digests, struct digest));
    buffer_truncate(&keyframer->digests, 0);
}

/* Returns whether the time has come, given that it must be `rest_ns` after the last keyframe. */
static bool has_rested(struct keyframer *keyframer, uint64_t rest_ns) {
    double share = (double)keyframer->interval_ns / KEYFRAMER_DEFAULT_INTERVAL_NS;
    uint64_t scaled_ns = share < 1 ? (uint64_t)((double)rest_ns * share) : rest_ns;
    keyframer->due_ns = keyframer->taken_ns + larger(scaled_ns, keyframer->interval_ns);
    return units_host_ns() >= keyframer->due_ns;
}

/* A run's keyframes take at most half of the free space. */
static bool has_room(const struct keyframer *keyframer, uint64_t page_count) {
    struct statvfs disk;
    uint64_t wanted = page_store_added(keyframer->pages) + SPARED_DISK_BYTES +
                      2 * page_count * STORED_PAGE_SIZE; /* staged, then stored */
    return statvfs(store_home(keyframer->store), &disk) == 0 &&
           disk.f_bavail * disk.f_frsize >= wanted;
}

static void take(struct keyframer *keyframer, struct machine *machine) {
    uint64_t started_ns = units_thread_ns();
    struct machine_position at = machine_position(machine);
    keyframer->taken_ns = units_host_ns();
    keyframer->next =
        (struct keyframe){.step = at.step, .after_step = at.after_step, .moment = at.moment};
    if (keyframer->written_since != NEVER)
        keyframer->next.written_span = at.moment - keyframer->written_since;
    keyframer->written_since = at.moment;
    buffer_truncate(&keyframer->state, 0);
    buffer_truncate(&keyframer->numbers, 0);
    machine_save_state(machine, &keyframer->state);
    machine_take_changes(machine, &keyframer->numbers);

    size_t count = BUFFER_COUNT(&keyframer->numbers, uint64_t);
    struct error ignored;
    keyframer->finished = false;
    keyframer->working = staging_fill(&keyframer->staging, keyframer->store, machine,
                                      (const uint64_t *)keyframer->numbers.data, count, &ignored) &&
                         pthread_create(&keyframer->worker, NULL, work, keyframer) == 0;
    if (!keyframer->working)
        give_up(keyframer);
    keyframer->copied_pages += count;
    keyframer->copying_ns += units_thread_ns() - started_ns;
}

void keyframer_offer(struct keyframer *keyframer, struct machine *machine) {
    if ((keyframer->working && !keyframer->finished) || units_host_ns() < keyframer->due_ns)
        return;
    join(keyframer);
    if (!keyframer->pages || !has_rested(keyframer, keyframer->rest_ns))
        return;
    hand_over_digests(keyframer, machine);
    if (!keyframer->following)
        machine_follow_changes(machine, false);
    keyframer->following = true;

    uint64_t count = machine_count_changes(machine);
    uint64_t ns_per_page = keyframer->copied_pages ? keyframer->copying_ns / keyframer->copied_pages
                                                   : FIRST_NS_PER_PAGE;
    if (!has_rested(keyframer, count * ns_per_page * RUNNING_PER_COPYING))
        /* Counting makes the engine watch every page again, so it is not done at every offer. */
        keyframer->due_ns = larger(keyframer->due_ns, units_host_ns() + keyframer->interval_ns / 4);
    else if (has_room(keyframer, count))
        take(keyframer, machine);
    else
        keyframer->taken_ns = units_host_ns();
}

void keyframer_stop(struct keyframer *keyframer, struct machine *machine) {
    keyframer->abandoned = keyframer->interval_ns >= KEYFRAMER_DEFAULT_INTERVAL_NS;
    join(keyframer);
    hand_over_digests(keyframer, machine);
}

void keyframer_take_last(struct keyframer *keyframer, struct machine *machine) {
    machine_follow_changes(machine, false);
    keyframer->written_since = NEVER;
    if (has_room(keyframer, machine_count_changes(machine)))
        take(keyframer, machine);
    join(keyframer);
    hand_over_digests(keyframer, machine);
}

void keyframer_keep(struct keyframer *keyframer, const struct digest *run, bool beside) {
    const struct store *store = keyframer->store;
    struct error ignored;
    staging_free(&keyframer->staging);
    if (!keyframer->pages || keyframer->taken.count == 0 ||
        !page_store_commit(keyframer->pages, &ignored))
        return;
    if (beside)
        keyframes_load(&keyframer->taken, store, run, UINT64_MAX, &ignored);
    keyframes_save(&keyframer->taken, store, run, &ignored);
}

size_t keyframer_statistics(const struct keyframer *keyframer,
                            struct engine_statistic out[ENGINE_MAX_STATISTICS]) {
    const struct engine_statistic all[] = {
        {"keyframes", keyframer->taken.count},
        {"keyframe_pages", keyframer->copied_pages},
        {"keyframe_wait_ns", keyframer->copying_ns},
        {"keyframe_bytes", keyframer->pages ? page_store_added(keyframer->pages) : 0},
    };
    memcpy(out, all, sizeof all);
    return ARRAY_LENGTH(all);
}
