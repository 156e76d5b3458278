#include "store/keyframes.h"
#include "tests/support/support.h"

static const struct digest run = {{1}};
static const struct keyframe items[] = {{5, 6, 70, 8, {{2}}, {{3}}, 0, {{0}}},
                                        {9, 0, 200, 8, {{4}}, {{5}}, 130, {{6}}}};

static void write_and_load(struct keyframes *list, uint64_t version, uint64_t limit) {
    struct {
        char magic[8];
        uint64_t version;
        struct digest run;
        struct keyframe items[ARRAY_LENGTH(items)];
    } file = {"RWDFRAME", version, run, {items[0], items[1]}};
    struct error err;
    AUTO_STORE struct store *store = NULL;
    assert_ok(store_open(&store, "home", STORE_WRITE, &err), &err);
    assert_ok(store_write_sealed(store, STORE_KEYFRAMES, &run, &file, sizeof file, false, &err),
              &err);
    assert_ok(keyframes_load(list, store, &run, limit, &err), &err);
}

static void a_list_is_read_up_to_the_limit(void **state UNUSED) {
    AUTO_KEYFRAMES struct keyframes list = {0};
    write_and_load(&list, 2, 199);
    assert_int_equal(list.count, 1);
    write_and_load(&list, 2, 200);
    assert_int_equal(list.count, 2);
    assert_memory_equal(list.items, items, sizeof items);
}

static void a_list_of_another_version_counts_as_empty(void **state UNUSED) {
    AUTO_KEYFRAMES struct keyframes list = {0};
    write_and_load(&list, KEYFRAMES_VERSION - 1, UINT64_MAX);
    write_and_load(&list, KEYFRAMES_VERSION + 1, UINT64_MAX);
    assert_int_equal(list.count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_list_is_read_up_to_the_limit),
        SCRATCH_TEST(a_list_of_another_version_counts_as_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
