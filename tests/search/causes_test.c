#include "search/rotation.h"
#include "tests/support/support.h"

#include <string.h>

static void every_cause_has_a_complete_row(void **state UNUSED) {
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const struct cause_type *type = cause_type(cause);
        enum cause parsed = CAUSE_COUNT;
        assert_true(cause_parse(&parsed, cause_name(cause)));
        assert_int_equal(parsed, cause);
        assert_non_null(strstr(CAUSE_NAMES, cause_name(cause)));
        assert_true(type->hang_factor && type->apply && type->subject && type->effect);
        if (type->needs_suite)
            continue;
        assert_in_range(type->turns, 1, (1U << CAUSE_ROUND_LENGTH) - 1);
        assert_true(type->acts_on);
        assert_true(type->draw || cause == CAUSE_SCHEDULE);
    }
}

/* Otherwise a report would give a flag that does not repeat the failure. */
static void each_cause_changes_only_its_own_input(void **state UNUSED) {
#define FLAG(id, name, flag, ...) [CAUSE_##id] = "--" flag " ",
    static const char *const flags[CAUSE_COUNT] = {[CAUSE_SEED] = "--seed ", VARIATION_LIST(FLAG)};
#undef FLAG
    struct run_record unperturbed = {0};
    struct cause_context context = {.search_seed = 3, .unperturbed = &unperturbed};
    for (enum cause cause = CAUSE_SEED; cause < CAUSE_COUNT; cause++) {
        for (uint64_t number = 0; !cause_type(cause)->needs_suite && number < 100; number++) {
            struct perturbation drawn = {0};
            struct fork_point change = {0};
            AUTO_FIELDS struct fields fields = {0};
            cause_type(cause)->draw(&context, cause, number, &drawn);
            cause_type(cause)->apply(&drawn, &change);
            variation_to_fields(&change.variation, "", &fields);
            assert_int_equal(fields.names.count + change.has_seed + change.has_schedule, 1);
            AUTO_FREE char *flag = perturbation_flag(&drawn);
            assert_ptr_equal(strstr(flag, flags[cause]), flag);
        }
    }
}

/* A different order would change what every search seed finds. */
static void causes_take_turns_in_a_fixed_order(void **state UNUSED) {
    static const enum cause round[] = {
        CAUSE_SCHEDULE, CAUSE_DIRENTS, CAUSE_IO,    CAUSE_DISK, CAUSE_SEED,     CAUSE_CLOCK,
        CAUSE_SCHEDULE, CAUSE_SEED,    CAUSE_SPEED, CAUSE_SEED, CAUSE_SCHEDULE, CAUSE_SEED,
    };
    struct cause_limits limits = {.listed_in_all = UINT64_MAX};
    for (size_t i = 0; i < ARRAY_LENGTH(round); i++)
        limits.listed[round[i]] = true;
    struct rotation rotation = rotation_start(&limits, true);
    uint64_t counts[CAUSE_COUNT] = {0};
    for (size_t i = 0; i < 20 * ARRAY_LENGTH(round); i++) {
        enum cause expected = round[i % ARRAY_LENGTH(round)];
        enum cause cause = CAUSE_COUNT;
        uint64_t number = 0;
        if (expected == CAUSE_SPEED && counts[CAUSE_SCHEDULE] < 48)
            continue;
        assert_true(rotation_next(&rotation, &cause, &number));
        assert_int_equal(cause, expected);
        assert_int_equal(number, counts[cause]++);
    }
}

static void a_new_year_simplifies_to_midnight_and_then_a_month(void **state UNUSED) {
    struct abi_variation found = {.clock_edge = ABI_EDGE_YEAR, .clock_offset_ns = -5};
    struct abi_variation simpler = {0};
    assert_true(clock_simplify(&found, 0, &simpler));
    assert_int_equal(simpler.clock_edge, ABI_EDGE_MIDNIGHT);
    assert_int_equal(simpler.clock_offset_ns, -5);
    assert_true(clock_simplify(&found, 1, &simpler));
    assert_int_equal(simpler.clock_edge, ABI_EDGE_MONTH);
    assert_false(clock_simplify(&found, 2, &simpler));
    found.clock_edge = ABI_EDGE_DST_END;
    assert_false(clock_simplify(&found, 0, &simpler));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cause_has_a_complete_row),
        cmocka_unit_test(each_cause_changes_only_its_own_input),
        cmocka_unit_test(causes_take_turns_in_a_fixed_order),
        cmocka_unit_test(a_new_year_simplifies_to_midnight_and_then_a_month),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
