/* The views of a report that is made by hand, which shows that they need nothing but the model. */
#include "report/check/views.h"
#include "report/failure/views.h"
#include "tests/support/support.h"

#include <string.h>

#define SECRET "correct-horse-9"

typedef void text_view(struct buffer *out, const struct check_report *report);

static void assert_contains(const struct buffer *text, const char *part) {
    if (!strstr((const char *)text->data, part))
        fail_msg("'%s' is not in:\n%s", part, (const char *)text->data);
}

static struct explanation explain_crash(void) {
    struct explained_hold *hold = memory_new(1, sizeof *hold);
    struct perturbed_run *perturbed = memory_new(1, sizeof *perturbed);
    *hold = (struct explained_hold){
        .hold = {.decision.thread = memory_copy_string("1.1"),
                 .step = 7,
                 .thread = memory_copy_string("thread 101 (worker)"),
                 .place = memory_copy_string("")},
        .location = {.file = memory_copy_string("pool.c"),
                     .line = 33,
                     .text = memory_copy_string("take at pool.c:33")},
    };
    *perturbed = (struct perturbed_run){.run.summary = memory_copy_string("second"),
                                        .cause = CAUSE_SCHEDULE,
                                        .holds = hold,
                                        .hold_count = 1,
                                        .holds_before_narrowing = 5,
                                        .replayed = true};
    struct explanation explanation = {
        .unperturbed = {.passed = true, .summary = memory_copy_string("first")},
        .title = memory_copy_string("cannot log in with <" SECRET ">"),
        .perturbed = perturbed,
    };
    string_list_add(&explanation.output, "``` " SECRET);
    return explanation;
}

static struct check_report report_crash(void) {
    struct check_report report = {
        .headline = memory_copy_string("A schedule changes how the command ends."),
        .found = true,
        .explanation = explain_crash(),
    };
    report.failure = memory_copy_string(report.explanation.title);
    string_list_add(&report.command, "./test");
    string_list_add(&report.command, SECRET);
    string_list_add(&report.redaction.values, SECRET);
    return report;
}

static void an_explanation_can_be_shown_alone(void **state UNUSED) {
    AUTO_EXPLANATION struct explanation explanation = explain_crash();
    AUTO_BUFFER struct buffer text = {0};
    json_auto_t *object = json_object();
    explanation_text(&text, &explanation);
    explanation_add_json(object, &explanation);
    assert_contains(&text, "It takes 1 hold, narrowed from 5:\n  step 7, thread 101 (worker)");
    assert_contains(&text, "      in take at pool.c:33\n");
    const json_t *hold = json_array_get(json_object_get(object, "decisions"), 0);
    assert_int_equal(json_integer_value(json_object_get(hold, "line")), 33);
    assert_string_equal(json_string_value(json_object_get(object, "cause")), "schedule");
}

static void the_perturbed_run_is_the_failing_one_unless_it_passes(void **state UNUSED) {
    AUTO_EXPLANATION struct explanation explanation = explain_crash();
    assert_ptr_equal(explanation_passing(&explanation), &explanation.unperturbed);
    explanation.unperturbed.passed = false;
    assert_ptr_equal(explanation_failing(&explanation), &explanation.perturbed->run);
    assert_null(explanation_passing(&explanation));
    explanation.perturbed->run.passed = true;
    assert_ptr_equal(explanation_failing(&explanation), &explanation.unperturbed);
    assert_null(explanation_failing(&(struct explanation){0}));
}

static void no_view_shows_a_secret(void **state UNUSED) {
    text_view *const views[] = {check_report_text, check_report_brief, check_report_junit,
                                check_report_markdown};
    AUTO_CHECK_REPORT struct check_report report = report_crash();
    for (size_t i = 0; i < ARRAY_LENGTH(views); i++) {
        AUTO_BUFFER struct buffer text = {0};
        views[i](&text, &report);
        assert_contains(&text, "``` ***");
        assert_null(strstr((const char *)text.data, SECRET));
    }
    json_auto_t *object = check_report_json(&report);
    assert_string_equal(json_string_value(json_object_get(object, "failure")),
                        "cannot log in with <***>");
    assert_non_null(strstr(report.explanation.title, SECRET));
}

static void the_guest_cannot_break_out_of_markup(void **state UNUSED) {
    AUTO_CHECK_REPORT struct check_report report = report_crash();
    AUTO_BUFFER struct buffer junit = {0};
    AUTO_BUFFER struct buffer markdown = {0};
    check_report_junit(&junit, &report);
    check_report_markdown(&markdown, &report);
    assert_contains(&junit, "<failure message=\"cannot log in with &lt;***&gt;\">");
    assert_contains(&markdown, "\n````text\nBoth of these replay exactly.\n");
}

static void shards_are_named_in_ranges(void **state UNUSED) {
    AUTO_BUFFER struct buffer text = {0};
    struct shard_mask mask = {{true, true, true, false, true, true, [SHARD_MAX_COUNT - 1] = true}};
    assert_int_equal(shard_mask_describe(&text, &(struct shard_mask){0}), 0);
    assert_int_equal(shard_mask_describe(&text, &mask), 6);
    assert_string_equal((const char *)text.data, "shards 1-3, 5, 6, 1000");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_explanation_can_be_shown_alone),
        cmocka_unit_test(the_perturbed_run_is_the_failing_one_unless_it_passes),
        cmocka_unit_test(no_view_shows_a_secret),
        cmocka_unit_test(the_guest_cannot_break_out_of_markup),
        cmocka_unit_test(shards_are_named_in_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
