/* Reads and merges damaged copies of a suite's shard, whose path is in $SAMPLE. */
#include "cluster/suite_merge.h"
#include "report/suite/views.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

#define HARMFUL "\x1b[2J\r\xc2\x9b\x7f"

static void ignore(const char *format UNUSED, ...) {
}

static void assert_harmless(const struct buffer *text) {
    for (size_t at = 0, size; at < text->size; at += size) {
        const uint8_t *bytes = text->data + at;
        size = text_character_size(bytes, text->size - at);
        assert_true(size > 0);
        assert_true(bytes[0] == '\n' || (bytes[0] >= ' ' && bytes[0] != 0x7f));
        assert_true(bytes[0] != 0xc2 || bytes[1] > 0x9f);
    }
}

static void check_views(const struct suite_report *report) {
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < report->count; i++)
        if (report->tests[i].flake)
            suite_report_test_text(&text, report, &report->tests[i]);
    suite_report_text(&text, report);
    suite_report_junit(&text, report);
    suite_report_markdown(&text, report);
    assert_harmless(&text);
    json_auto_t *json = suite_report_json(report);
    assert_int_equal(json_array_size(json_object_get(json, "tests")), report->count);
}

/* The sample has flaky tests, so no damage may make it pass. Returns whether it was accepted. */
static bool check_file(const char *path) {
    AUTO_SHARD_SET struct shard_set set = {.warn = ignore};
    AUTO_SHARD_RESULT struct shard_result result;
    struct error err;
    if (!shard_result_read(&result, path, &err)) {
        assert_non_null(strstr(err.message, path));
        return false;
    }
    assert_ok(shard_set_add(&set, &result, &err), &err);
    assert_non_null(shard_set_first(&set)->suite);
    AUTO_SUITE_REPORT struct suite_report report;
    suite_merge(&report, &set);
    check_views(&report);
    assert_false(suite_report_is_clean(&report));
    return true;
}

static json_t *odd_value(struct random *random) {
    static const char *const words[] = {"", "passed", "flaky", "failed", "order", HARMFUL, "\n\n"};
    static const char *const others[] = {"null", "true", "false", "0",  "1",      "-1",  "0.5",
                                         "1e30", "1001", "[]",    "{}", "[null]", "[[]]"};
    if (random_below(random, 2))
        return json_string(words[random_below(random, ARRAY_LENGTH(words))]);
    return json_loads(others[random_below(random, ARRAY_LENGTH(others))], JSON_DECODE_ANY, NULL);
}

static void list_containers(json_t *list, json_t *value) {
    const char *key = NULL;
    json_t *member = NULL;
    for (size_t i = 0; i < json_array_size(value); i++) {
        json_array_append(list, value);
        list_containers(list, json_array_get(value, i));
    }
    json_object_foreach(value, key, member) {
        json_array_append(list, value);
        list_containers(list, member);
    }
}

/* Replaces or removes one value, of which each is as likely as any other. */
static void damage(json_t *document, struct random *random) {
    json_auto_t *containers = json_array();
    list_containers(containers, document);
    json_t *value = json_array_get(containers, random_below(random, json_array_size(containers)));
    size_t index = random_below(random, json_array_size(value) + json_object_size(value));
    void *member = json_object_iter(value);
    for (size_t i = 0; member && i < index; i++)
        member = json_object_iter_next(value, member);
    bool removes = random_below(random, 4) == 0;
    if (member && removes)
        json_object_del(value, json_object_iter_key(member));
    else if (member)
        json_object_iter_set_new(value, member, odd_value(random));
    else if (removes)
        json_array_remove(value, index);
    else
        json_array_set_new(value, index, odd_value(random));
}

static void test_the_sample_is_read(void **state UNUSED) {
    assert_true(check_file(getenv("SAMPLE")));
}

static void test_odd_values_are_refused_or_harmless(void **state UNUSED) {
    json_auto_t *sample = json_load_file(getenv("SAMPLE"), 0, NULL);
    uint64_t cases = property_cases(1500);
    uint64_t accepted = 0;
    for (uint64_t seed = 0; seed < cases; seed++) {
        struct random random = random_seeded(seed, 0);
        json_auto_t *copy = json_deep_copy(sample);
        for (uint64_t left = 1 + random_below(&random, 2); left > 0; left--)
            damage(copy, &random);
        AUTO_FREE char *text = json_dumps(copy, JSON_COMPACT);
        put_text("odd.json", text);
        accepted += check_file("odd.json");
    }
    assert_in_range(accepted, cases / 20, cases - cases / 20);
}

static void test_damaged_bytes_are_refused_or_harmless(void **state UNUSED) {
    for (uint64_t seed = 0; seed < property_cases(500); seed++) {
        struct random random = random_seeded(seed, 1);
        AUTO_BUFFER struct buffer bytes = get_file(getenv("SAMPLE"));
        mutate(&bytes, &random);
        put_file("damaged.json", bytes.data, bytes.size);
        check_file("damaged.json");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_sample_is_read),
        SCRATCH_TEST(test_odd_values_are_refused_or_harmless),
        SCRATCH_TEST(test_damaged_bytes_are_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
