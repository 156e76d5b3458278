#include "base/u64_map.h"
#include "tests/support/support.h"

static void values_survive_growth(void **state UNUSED) {
    enum { KEYS = 10000 };
    AUTO_U64_MAP struct u64_map map = {0};
    assert_int_equal(u64_map_get(&map, 0), 0);
    for (uint64_t i = 0; i < 2 * KEYS; i++)
        *u64_map_at(&map, i % KEYS << 32) += i;
    assert_int_equal(map.count, KEYS);
    for (uint64_t key = 0; key < KEYS; key++) {
        assert_int_equal(u64_map_get(&map, key << 32), 2 * key + KEYS);
        assert_int_equal(u64_map_get(&map, key << 32 | 1), 0);
    }
}

static void keys_depend_on_order_and_length(void **state UNUSED) {
    assert_int_not_equal(hash_number(1, 2), hash_number(2, 1));
    assert_int_not_equal(hash_bytes(0, "a\0", 1), hash_bytes(0, "a\0", 2));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_survive_growth),
        cmocka_unit_test(keys_depend_on_order_and_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
