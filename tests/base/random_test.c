#include "base/random.h"
#include "tests/support/support.h"

static void is_splitmix64(void **state UNUSED) {
    struct random random = {1234567};
    assert_int_equal(random_next(&random), 6457827717110365317U);
    assert_int_equal(random_next(&random), 3203168211198807973U);
}

static void seeds_and_streams_differ(void **state UNUSED) {
    assert_int_not_equal(random_seeded(0, 1).state, random_seeded(1, 0).state);
    assert_int_not_equal(random_seeded(0, 1).state, random_seeded(0, 0).state);
    assert_int_not_equal(random_seeded(1, 0).state, random_seeded(0, 0).state);
}

static void bounded_numbers_are_even(void **state UNUSED) {
    struct random random = random_seeded(1, 0);
    unsigned counts[3] = {0};
    for (unsigned i = 0; i < 30000; i++) {
        uint64_t value = random_below(&random, 3);
        assert_true(value < 3);
        counts[value]++;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++)
        assert_in_range(counts[i], 9500, 10500);
    assert_int_equal(random_below(&random, 0), 0);
}

static void filling_stops_at_the_size(void **state UNUSED) {
    struct random random = random_seeded(2, 0);
    struct random copy = random;
    uint64_t words[2] = {0};
    random_fill(&random, words, 11);
    assert_int_equal(words[0], random_next(&copy));
    assert_int_equal(words[1], random_next(&copy) & 0xffffff);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_splitmix64),
        cmocka_unit_test(seeds_and_streams_differ),
        cmocka_unit_test(bounded_numbers_are_even),
        cmocka_unit_test(filling_stops_at_the_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
