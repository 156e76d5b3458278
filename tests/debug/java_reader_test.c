#include "debug/hotspot/bytecodes.h"
#include "debug/hotspot/origins.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

static void test_any_bytes_decode_within_bounds(void **state UNUSED) {
    for (uint64_t seed = 0; seed < property_cases(3000); seed++) {
        struct random random = {seed};
        size_t size = 1 + random_below(&random, 40);
        AUTO_FREE uint8_t *code = memory_new(size, 1);
        for (size_t i = 0; i < size; i++)
            code[i] = random_below(&random, 3) ? (uint8_t)random_next(&random) : 0;
        struct bytecode bytecode;
        for (uint32_t index = 0; index <= size; index++)
            if (bytecode_decode(code, size, index, &bytecode))
                assert_in_range(bytecode.length, 1, size - index);
    }
}

static void test_a_switch_is_aligned(void **state UNUSED) {
    const uint8_t code[24] = {0, 170, [11] = 1, [15] = 2};
    struct bytecode bytecode;
    assert_true(bytecode_decode(code, sizeof code, 1, &bytecode));
    assert_int_equal(bytecode.length, 23);
    assert_false(bytecode_decode(code, sizeof code - 1, 1, &bytecode));
}

static void test_any_descriptor_ends(void **state UNUSED) {
    static const char letters[] = "([LJ;V)x";
    for (uint64_t seed = 0; seed < property_cases(3000); seed++) {
        struct random random = {seed};
        size_t size = random_below(&random, 12);
        AUTO_FREE char *text = memory_new(size + 1, 1);
        for (size_t i = 0; i < size; i++)
            text[i] = letters[random_below(&random, strlen(letters))];
        const char *at = text;
        for (size_t count = 1; descriptor_next(&at); count++)
            assert_in_range(at - text, count, size);
    }
}

static void test_whose_classes(void **state UNUSED) {
    assert_int_equal(origin_rank_of_path("/tmp/classes/", "/src"), RANK_OWN);
    assert_int_equal(origin_rank_of_path("/src/app.jar", "/src"), RANK_OWN);
    assert_int_equal(origin_rank_of_path("/src/a/target/a-1.jar", "/src/b"), RANK_OWN);
    assert_int_equal(origin_rank_of_path("/src/lib/guava.jar", "/src"), RANK_DEPENDENCY);
    assert_int_equal(origin_rank_of_path("/src/.m2/guava.jar", "/src"), RANK_DEPENDENCY);
    assert_int_equal(origin_rank_of_path("/usr/share/java/guava.jar", "/usr"), RANK_DEPENDENCY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_bytes_decode_within_bounds),
        cmocka_unit_test(test_a_switch_is_aligned),
        cmocka_unit_test(test_any_descriptor_ends),
        cmocka_unit_test(test_whose_classes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
