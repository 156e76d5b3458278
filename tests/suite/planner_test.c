#include "search/analysis/features.h"
#include "suite/planner.h"
#include "tests/support/support.h"

enum { FIRST, SECOND, TEST_COUNT };

struct share {
    uint64_t trials[TEST_COUNT];
    size_t last; /* the test that is searched last */
};

/* Of two tests with threads that are alike, but for whether their searches are saturated. */
static struct share plan(uint64_t pass, const bool saturated[TEST_COUNT]) {
    struct test_case test = {
        .span.moments = 1000000, .features = FEATURE_THREADS, .outcome = TEST_PASSED};
    struct baseline baseline = {
        .catalog = {.groups = &(struct test_group){0},
                    .group_count = 1,
                    .tests = (struct test_case[]){test, test},
                    .count = TEST_COUNT},
    };
    struct suite_options options = {.varies[CAUSE_SCHEDULE] = true, .saturated = saturated};
    AUTO_BUFFER struct buffer list = {0};
    planner_plan(&list, &baseline, &options, pass);
    struct share share = {0};
    const struct task *tasks = (const struct task *)list.data;
    for (size_t i = 0; i < BUFFER_COUNT(&list, *tasks); i++) {
        assert_int_equal(tasks[i].kind, TASK_SEARCH);
        share.last = tasks[i].tests[0];
        share.trials[share.last] = tasks[i].trials;
    }
    return share;
}

static void test_a_budget_goes_where_trials_show_something_new(void **state UNUSED) {
    struct share share = plan(PLANNER_DEFAULT_PASSES, (bool[]){true, false});
    assert_true(share.trials[FIRST] > 0);
    assert_true(share.trials[SECOND] > 4 * share.trials[FIRST]);
    assert_int_equal(share.last, FIRST);
}

static void test_the_default_effort_is_spent_in_any_case(void **state UNUSED) {
    struct share share = plan(PLANNER_DEFAULT_PASSES - 1, (bool[]){true, false});
    assert_true(share.trials[FIRST] > 0);
    assert_int_equal(share.trials[SECOND], share.trials[FIRST]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_budget_goes_where_trials_show_something_new),
        cmocka_unit_test(test_the_default_effort_is_spent_in_any_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
