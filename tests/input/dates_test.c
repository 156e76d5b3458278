#include "base/random.h"
#include "base/units.h"
#include "input/dates.h"
#include "tests/support/support.h"

enum { HOUR = 3600, DAY = 24 * HOUR, NOW = 1800000000 };

static __int128 nanoseconds(struct timespec date) {
    return (__int128)date.tv_sec * NS_PER_SECOND + date.tv_nsec;
}

static void a_run_starts_by_day_and_after_every_file_in_any_zone(void **state UNUSED) {
    for (uint64_t now = NOW; now < NOW + DAY; now += HOUR - 1) {
        for (long zone = -12L * HOUR; zone <= 14L * HOUR; zone += HOUR / 4) {
            uint64_t epoch = dates_default_epoch(now, zone);
            assert_false(dates_is_late((struct timespec){(time_t)now, 0}, epoch));
            assert_in_range(epoch % DAY / HOUR, 4, 19);
            assert_in_range((epoch + zone) % DAY / HOUR, 4, 19);
            assert_int_equal(epoch / DAY, (epoch + zone) / DAY);
            assert_int_equal(epoch, dates_default_epoch(now / DAY * DAY, zone));
        }
    }
}

static void backdating_keeps_the_order_and_ends_before_the_epoch(void **state UNUSED) {
    for (uint64_t seed = 0; seed < property_cases(20000); seed++) {
        struct random random = random_seeded(seed, 0);
        uint64_t span = 1ULL << random_below(&random, 26);
        struct timespec first = {NOW - HOUR + (time_t)random_below(&random, span),
                                 (long)random_below(&random, NS_PER_SECOND - NS_PER_MS)};
        struct timespec second = {first.tv_sec, first.tv_nsec + (long)NS_PER_MS};
        assert_true(nanoseconds(dates_backdate(first, NOW)) <
                    nanoseconds(dates_backdate(second, NOW)));
        assert_true(dates_backdate(second, NOW).tv_sec < NOW);
        if (first.tv_sec < NOW - HOUR / 2)
            assert_true(nanoseconds(dates_backdate(first, NOW)) == nanoseconds(first));
    }
    assert_true(dates_backdate((struct timespec){INT64_MAX, 0}, NOW).tv_sec < NOW);
}

static void a_date_ten_years_ahead_is_kept(void **state UNUSED) {
    enum { TEN_YEARS = 3650 * DAY };
    time_t now = time(NULL);
    struct timespec date = {now + TEN_YEARS, 0};
    assert_int_equal(dates_backdate(date, (uint64_t)now).tv_sec, date.tv_sec);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_starts_by_day_and_after_every_file_in_any_zone),
        cmocka_unit_test(backdating_keeps_the_order_and_ends_before_the_epoch),
        cmocka_unit_test(a_date_ten_years_ahead_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
