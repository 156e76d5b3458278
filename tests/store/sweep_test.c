#include "store/claim.h"
#include "store/page_sweep.h"
#include "tests/support/support.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { RUNS = 5, PAGES_PER_RUN = 20, DISTINCT_PAGES = 50, SETTLE_US = 100000 };

static struct store *open_home(void) {
    struct error err;
    struct store *store = NULL;
    assert_ok(store_open(&store, "home", STORE_WRITE, &err), &err);
    return store;
}

static void a_claim_is_seen_by_others_until_its_store_closes(void **state UNUSED) {
    AUTO_STORE struct store *collector = open_home();
    struct store *user = open_home();
    struct digest used = digest_of("a", 1);
    struct digest unused = digest_of("b", 1);
    store_claim(user, CLAIM_FILE, &used);
    assert_true(store_is_claimed(collector, CLAIM_FILE, &used));
    assert_false(store_is_claimed(collector, CLAIM_FILE, &unused));
    assert_false(store_is_claimed(collector, CLAIM_RUN, &used));
    assert_false(store_is_claimed(user, CLAIM_FILE, &used));
    store_close(user);
    assert_false(store_is_claimed(collector, CLAIM_FILE, &used));
}

struct claimer {
    struct store *store;
    atomic_bool done;
};

static void *claim_pages(void *context) {
    struct claimer *claimer = context;
    store_claim(claimer->store, CLAIM_PAGES, NULL);
    claimer->done = true;
    return NULL;
}

static void a_claim_waits_while_things_are_removed(void **state UNUSED) {
    struct error err;
    AUTO_STORE struct store *collector = open_home();
    AUTO_STORE struct store *user = open_home();
    struct claimer claimer = {user, false};
    pthread_t thread;
    assert_ok(store_hold_claims(collector, &err), &err);
    store_claim(collector, CLAIM_PAGES, NULL); /* which must not let go */
    assert_int_equal(pthread_create(&thread, NULL, claim_pages, &claimer), 0);
    usleep(SETTLE_US);
    bool early = claimer.done;
    store_admit_claims(collector);
    pthread_join(thread, NULL);
    assert_false(early);
}

static void put_run(const struct store *store, struct page_store *pages, const struct digest *run,
                    struct random *random) {
    struct error err;
    AUTO_PAGE_TREE struct page_tree tree = {0};
    AUTO_KEYFRAMES struct keyframes list = {0};
    for (size_t i = 0; i < PAGES_PER_RUN; i++) {
        uint8_t page[STORED_PAGE_SIZE] = {1};
        struct random contents = random_seeded(random_below(random, DISTINCT_PAGES), 0);
        random_fill(&contents, page + 1, random_below(&contents, sizeof page));
        struct digest id = page_tree_id(page);
        assert_ok(page_store_put(pages, &id, page, &err), &err);
        page_tree_set(&tree, i, &id);
    }
    assert_ok(page_tree_flush(&tree, pages, &err), &err);
    keyframes_add(&list, &(struct keyframe){.memory = tree.root});
    assert_ok(keyframes_save(&list, store, run, &err), &err);
}

static bool count_page(void *seen, unsigned level UNUSED, uint64_t index UNUSED,
                       const struct digest *id, struct error *err UNUSED) {
    *u64_map_at(seen, digest_key(id)) = 1;
    return true;
}

/* Demands that they are all there. */
static size_t count_used(const struct store *store, const struct digest *runs, size_t count) {
    struct error err;
    AUTO_PAGE_STORE struct page_store *pages = page_store_open(store);
    AUTO_U64_MAP struct u64_map seen = {0};
    for (size_t i = 0; i < count; i++) {
        AUTO_KEYFRAMES struct keyframes list = {0};
        struct page_visitor visitor = {count_page, &seen, NULL};
        assert_ok(page_sweep_check_keyframes(store, pages, &runs[i], NULL, &err), &err);
        assert_ok(keyframes_load(&list, store, &runs[i], UINT64_MAX, &err), &err);
        assert_int_equal(list.count, 1);
        assert_ok(keyframes_walk(&list, pages, &visitor, &err), &err);
    }
    return seen.count;
}

static struct file_total count_stored(const struct store *store) {
    struct error err;
    struct file_total total = {0};
    AUTO_FREE struct digest *names = NULL;
    size_t count = 0;
    assert_ok(store_list(store, STORE_PAGES, &names, &count, &err), &err);
    for (size_t i = 0; i < count; i++) {
        AUTO_PACK struct pack pack = {0};
        assert_ok(page_sweep_check_pack(store, &names[i], &err), &err);
        assert_ok(pack_open(&pack, store, &names[i], &err), &err);
        total.count += pack.count;
        total.bytes += pack.file.size;
    }
    return total;
}

static void a_sweep_leaves_each_used_page_once(void **state UNUSED) {
    struct error err;
    AUTO_STORE struct store *store = open_home();
    for (uint64_t seed = 0; seed < property_cases(10); seed++) {
        struct random random = random_seeded(seed, 1);
        struct digest runs[RUNS];
        /* None sees the others' packs, as with commands that run at once. */
        struct page_store *writers[RUNS];
        for (size_t i = 0; i < RUNS; i++) {
            random_fill(&random, &runs[i], sizeof runs[i]);
            writers[i] = page_store_open(store);
            put_run(store, writers[i], &runs[i], &random);
        }
        for (size_t i = 0; i < RUNS; i++) {
            assert_ok(page_store_commit(writers[i], &err), &err);
            page_store_close(writers[i]);
        }
        size_t kept = random_below(&random, RUNS + 1);
        struct file_total before = count_stored(store);
        struct page_sweep planned;
        struct page_sweep done;
        assert_ok(page_sweep(&planned, store, runs, kept, true, &err), &err);
        assert_int_equal(count_stored(store).bytes, before.bytes);
        assert_ok(page_sweep(&done, store, runs, kept, false, &err), &err);
        struct file_total after = count_stored(store);
        assert_int_equal(after.count, count_used(store, runs, kept));
        assert_int_equal(done.pages.count, before.count - after.count);
        assert_int_equal(done.pages.bytes, before.bytes - after.bytes);
        assert_memory_equal(&planned.pages, &done.pages, sizeof done.pages);
    }
}

static void every_byte_of_a_pack_is_checked(void **state UNUSED) {
    static const uint8_t page[STORED_PAGE_SIZE] = {1};
    struct error err;
    struct digest name;
    AUTO_STORE struct store *store = open_home();
    AUTO_PACK_WRITER struct pack_writer writer = {0};
    struct digest id = page_tree_id(page);
    assert_ok(pack_writer_add(&writer, store, &id, page, 3, &err), &err);
    assert_ok(pack_writer_commit(&writer, store, false, &name, &err), &err);
    AUTO_FREE char *path = store_path(store, STORE_PAGES, &name);
    AUTO_BUFFER struct buffer whole = get_file(path);
    for (size_t i = 0; i < whole.size; i++) {
        whole.data[i] ^= 1 << i % 8;
        put_file(path, whole.data, whole.size);
        assert_fails(page_sweep_check_pack(store, &name, &err), &err, path);
        whole.data[i] ^= 1 << i % 8;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_claim_is_seen_by_others_until_its_store_closes),
        SCRATCH_TEST(a_claim_waits_while_things_are_removed),
        SCRATCH_TEST(a_sweep_leaves_each_used_page_once),
        SCRATCH_TEST(every_byte_of_a_pack_is_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
