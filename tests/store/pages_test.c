#include "base/random.h"
#include "store/keyframes.h"
#include "tests/support/support.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static struct error err;

static struct store *open_home(void) {
    struct store *store = NULL;
    assert_ok(store_open(&store, "home", STORE_WRITE, &err), &err);
    return store;
}

/* One in three does not compress. */
static struct digest make_page(uint8_t *page, uint64_t seed) {
    struct random random = random_seeded(seed, 0);
    memset(page, 1, STORED_PAGE_SIZE);
    random_fill(&random, page, seed % 3 ? 20 : STORED_PAGE_SIZE);
    return page_tree_id(page);
}

static uint64_t put_pages(const struct store *store, uint64_t first, uint64_t count) {
    AUTO_PAGE_STORE struct page_store *pages = page_store_open(store);
    uint8_t page[STORED_PAGE_SIZE];
    for (uint64_t i = 0; i < 2 * count; i++) {
        struct digest id = make_page(page, first + i % count);
        assert_ok(page_store_put(pages, &id, page, &err), &err);
    }
    assert_ok(page_store_commit(pages, &err), &err);
    return page_store_added(pages);
}

/* Whatever it returns, it never gives a wrong page. */
static bool get_pages(const struct store *store, uint64_t first, uint64_t count) {
    AUTO_PAGE_STORE struct page_store *pages = page_store_open(store);
    AUTO_FREE struct page_request *requests = memory_new(count, sizeof *requests);
    AUTO_FREE uint8_t *expected = memory_new(count, STORED_PAGE_SIZE);
    AUTO_FREE uint8_t *found = memory_new(count, STORED_PAGE_SIZE);
    for (uint64_t i = 0; i < count; i++)
        requests[i] = (struct page_request){make_page(expected + i * STORED_PAGE_SIZE, first + i),
                                            found + i * STORED_PAGE_SIZE};
    if (!page_store_get_all(pages, requests, count, &err))
        return false;
    assert_int_equal(memcmp(found, expected, count * STORED_PAGE_SIZE), 0);
    return true;
}

static char *only_file(const struct store *store, enum store_folder folder) {
    AUTO_FREE struct digest *names = NULL;
    size_t count = 0;
    assert_ok(store_list(store, folder, &names, &count, &err), &err);
    assert_true(count == 1);
    return store_path(store, folder, &names[0]);
}

static void pages_come_back_from_several_packs(void **state UNUSED) {
    AUTO_STORE struct store *store = open_home();
    put_pages(store, 0, 1500);
    put_pages(store, 1000, 1500);
    put_pages(store, 2500, 1);
    assert_ok(get_pages(store, 0, 2501), &err);
    assert_fails(get_pages(store, 2500, 2), &err, "is missing");
    assert_int_equal(err.code, ENOENT);
}

static void a_page_is_stored_once_and_compressed(void **state UNUSED) {
    AUTO_STORE struct store *store = open_home();
    assert_in_range(put_pages(store, 0, 3), STORED_PAGE_SIZE, STORED_PAGE_SIZE + 400);
    assert_int_equal(put_pages(store, 0, 3), 0);
}

static void nothing_shows_before_a_commit(void **state UNUSED) {
    AUTO_STORE struct store *store = open_home();
    struct page_store *pages = page_store_open(store);
    uint8_t page[STORED_PAGE_SIZE];
    struct digest id = make_page(page, 0);
    assert_ok(page_store_put(pages, &id, page, &err), &err);
    assert_fails(get_pages(store, 0, 1), &err, "is missing");
    page_store_close(pages);
    shell("test -z \"$(find home/pages home/unfinished -type f)\"");
}

static void a_full_pack_is_followed_by_another(void **state UNUSED) {
    AUTO_STORE struct store *store = open_home();
    AUTO_PAGE_STORE struct page_store *pages = page_store_open(store);
    uint64_t page[STORED_PAGE_SIZE / sizeof(uint64_t)] = {0};
    struct digest ids[2];
    for (page[0] = 1; page[0] <= PACK_MAX_PAGES + 1; page[0]++) {
        struct digest *id = &ids[page[0] > 1];
        *id = digest_of(page, sizeof page[0]); /* as good as the real one, and quicker */
        assert_ok(page_store_put(pages, id, (const uint8_t *)page, &err), &err);
    }
    assert_ok(page_store_commit(pages, &err), &err);
    shell("test $(ls home/pages | wc -l) = 2");
    for (size_t i = 0; i < 2; i++) {
        assert_ok(page_store_get(pages, &ids[i], (uint8_t *)page, &err), &err);
        assert_int_equal(page[0], i ? PACK_MAX_PAGES + 1 : 1);
    }
}

static void every_flipped_byte_of_a_pack_is_named(void **state UNUSED) {
    AUTO_STORE struct store *store = open_home();
    put_pages(store, 1, 2);
    AUTO_FREE char *path = only_file(store, STORE_PAGES);
    AUTO_BUFFER struct buffer bytes = get_file(path);
    size_t harmless = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        bytes.data[i] ^= 1 << i % 8;
        put_file(path, bytes.data, bytes.size);
        bytes.data[i] ^= 1 << i % 8;
        if (get_pages(store, 1, 2))
            harmless++;
        else
            assert_fails(false, &err, path);
    }
    assert_in_range(harmless, 0, 7); /* the padding */
    for (size_t size = 0; size < bytes.size; size++) {
        put_file(path, bytes.data, size);
        assert_fails(get_pages(store, 1, 2), &err, path);
    }
}

static void a_damaged_page_is_stored_again(void **state UNUSED) {
    AUTO_STORE struct store *store = open_home();
    put_pages(store, 0, 3);
    shell("printf xx | dd of=\"$(echo home/pages/*)\" bs=1 seek=100 conv=notrunc status=none");
    assert_fails(get_pages(store, 0, 3), &err, "is damaged");
    assert_true(put_pages(store, 0, 3) > 0);
    assert_ok(get_pages(store, 0, 3), &err);
}

static bool collect(void *found, unsigned level, uint64_t index, const struct digest *id,
                    struct error *failure UNUSED) {
    if (level == 0)
        *u64_map_at(found, index) = hash_bytes(0, id, sizeof *id);
    return true;
}

static void a_tree_holds_what_was_set_in_any_order(void **state UNUSED) {
    AUTO_STORE struct store *store = open_home();
    AUTO_PAGE_STORE struct page_store *pages = page_store_open(store);
    AUTO_PAGE_TREE struct page_tree tree = {0};
    AUTO_U64_MAP struct u64_map expected = {0};
    enum { PER_ROUND = 40 };
    AUTO_FREE uint64_t *indices = memory_new(property_cases(10) * PER_ROUND, sizeof *indices);
    struct random random = random_seeded(1, 0);
    size_t count = 0;
    for (uint64_t round = 0; round < property_cases(10); round++) {
        for (size_t i = 0; i < PER_ROUND; i++) {
            uint64_t index = random_below(&random, 2ULL << random_below(&random, 28));
            struct digest id = i % 4 ? digest_of(&random, sizeof random) : (struct digest){0};
            page_tree_set(&tree, index, &id);
            *u64_map_at(&expected, index) = i % 4 ? hash_bytes(0, &id, sizeof id) : 0;
            indices[count++] = index;
        }
        AUTO_U64_MAP struct u64_map found = {0};
        assert_ok(page_tree_flush(&tree, pages, &err) && page_store_commit(pages, &err) &&
                      page_tree_walk(pages, &tree.root,
                                     &(struct page_visitor){collect, &found, NULL}, &err),
                  &err);
        assert_true(found.count <= expected.count);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(u64_map_get(&found, indices[i]), u64_map_get(&expected, indices[i]));
    }
    for (size_t i = 0; i < count; i++)
        page_tree_set(&tree, indices[i], &(struct digest){0});
    assert_ok(page_tree_flush(&tree, NULL, &err), &err);
    assert_true(page_tree_id_is_zero(&tree.root));
}

static void a_list_of_keyframes_is_ordered_and_sealed(void **state UNUSED) {
    AUTO_STORE struct store *store = open_home();
    AUTO_KEYFRAMES struct keyframes saved = {0};
    AUTO_KEYFRAMES struct keyframes loaded = {0};
    struct digest run = digest_of("run", 3);
    assert_ok(keyframes_load(&loaded, store, &run, UINT64_MAX, &err), &err);
    static const uint64_t moments[] = {30, 10, 20, 10};
    for (size_t i = 0; i < ARRAY_LENGTH(moments); i++)
        keyframes_add(&saved, &(struct keyframe){.step = i, .moment = moments[i]});
    assert_ok(keyframes_save(&saved, store, &run, &err), &err);
    assert_ok(keyframes_load(&loaded, store, &run, 20, &err), &err);
    assert_true(loaded.count == 2);
    assert_int_equal(loaded.items[0].step, 3);
    assert_int_equal(loaded.items[1].moment, 20);

    AUTO_FREE char *path = only_file(store, STORE_KEYFRAMES);
    AUTO_BUFFER struct buffer bytes = get_file(path);
    for (size_t i = 0; i < bytes.size; i++) {
        bytes.data[i] ^= 1;
        put_file(path, bytes.data, bytes.size);
        bytes.data[i] ^= 1;
        assert_fails(keyframes_load(&loaded, store, &run, UINT64_MAX, &err), &err, path);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(pages_come_back_from_several_packs),
        SCRATCH_TEST(a_page_is_stored_once_and_compressed),
        SCRATCH_TEST(nothing_shows_before_a_commit),
        SCRATCH_TEST(a_full_pack_is_followed_by_another),
        SCRATCH_TEST(every_flipped_byte_of_a_pack_is_named),
        SCRATCH_TEST(a_damaged_page_is_stored_again),
        SCRATCH_TEST(a_tree_holds_what_was_set_in_any_order),
        SCRATCH_TEST(a_list_of_keyframes_is_ordered_and_sealed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
