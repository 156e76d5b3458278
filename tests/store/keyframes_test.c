#include "store/keyframes.h"
#include "tests/support/support.h"

static void a_list_of_version_1_knows_no_written_pages(void **state UNUSED) {
    const struct digest run = {{1}};
    const struct {
        char magic[8];
        uint64_t version;
        struct digest run;
        struct {
            uint64_t step, after_step, instructions, state_size;
            struct digest state, memory;
        } items[2];
    } old = {"RWDFRAME", 1, run, {{5, 6, 70, 8, {{2}}, {{3}}}, {9, 0, 200, 8, {{4}}, {{5}}}}};
    struct error err;
    AUTO_STORE struct store *store = NULL;
    CLEANUP(keyframes_free) struct keyframes list = {0};
    assert_ok(store_open(&store, "home", STORE_WRITE, &err), &err);
    assert_ok(store_write_sealed(store, STORE_KEYFRAMES, &run, &old, sizeof old, false, &err),
              &err);

    assert_ok(keyframes_load(&list, store, &run, UINT64_MAX, &err), &err);
    assert_int_equal(list.count, ARRAY_LENGTH(old.items));
    for (size_t i = 0; i < list.count && i < ARRAY_LENGTH(old.items); i++) {
        assert_memory_equal(&list.items[i], &old.items[i], sizeof old.items[i]);
        assert_int_equal(list.items[i].written_span, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_list_of_version_1_knows_no_written_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
