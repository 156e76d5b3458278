#include "report/failure/complaint.h"
#include "tests/support/support.h"

static const char *const samples[][2] = {
    {"t: pool.c:12: take: Assertion `n > 0' failed.\n", "-|Assertion `n > 0' failed|pool.c|12"},
    {">       assert a == 2\nE       assert 1 == 2\nE        +  where\n\ntest_a.py:27: "
     "AssertionError\n"
     "\033[31mFAILED\033[0m test_a.py::test_x - assert 1 == 2\r\n",
     "test_a.py::test_x|assert 1 == 2|test_a.py|27"},
    {"FAIL: test_x (a.B.test_x)\nTraceback (most recent call last):\n"
     "  File \"run.py\", line 3, in <module>\n    go()\n"
     "  File \"/s/a.py\", line 9, in test_x\n    self.assertEqual(1, 2)\nAssertionError: 1 != 2\n",
     "a.B.test_x|AssertionError: 1 != 2|/s/a.py|9"},
    {"--- FAIL: TestA (0.00s)\n    a_test.go:7: got 2\nFAIL\n", "TestA|got 2|a_test.go|7"},
    {"=== RUN   TestA\n    a_test.go:7: got 2\n--- FAIL: TestA (0.00s)\n",
     "TestA|got 2|a_test.go|7"},
    {"---- t::a stdout ----\nthread 't::a' panicked at src/lib.rs:5:9:\nassertion failed: ok\n",
     "t::a|assertion failed: ok|src/lib.rs|5"},
    {"a.cc:8: Failure\nValue of: ok\n  Actual: false\n[  FAILED  ] Box.Adds (0 ms)\n",
     "Box.Adds|Value of: ok Actual: false|a.cc|8"},
    {"1) adds(org.BoxTest)\njava.lang.AssertionError: expected:<1>\n",
     "adds(org.BoxTest)|java.lang.AssertionError: expected:<1>|-|0"},
    {"not ok 1 - later # TODO\nnot ok 2 - adds up\n", "adds up|-|-|0"},
    {"all is well\n", "-|-|-|0"},
};

static void each_runner_is_understood(void **state UNUSED) {
    for (size_t i = 0; i < ARRAY_LENGTH(samples); i++) {
        CLEANUP(complaint_free) struct complaint found;
        complaint_parse(&found, samples[i][0]);
        AUTO_FREE char *text = memory_format("%s|%s|%s|%u", found.test ?: "-",
                                             found.assertion ?: "-", found.file ?: "-", found.line);
        assert_string_equal(text, samples[i][1]);
    }
}

static void any_output_gives_text_that_is_safe_to_print(void **state UNUSED) {
    for (uint64_t seed = 0; seed < property_cases(200); seed++) {
        struct random random = random_seeded(seed, 0);
        AUTO_BUFFER struct buffer output = {0};
        buffer_format(&output, "%s", samples[seed % ARRAY_LENGTH(samples)][0]);
        mutate(&output, &random);
        CLEANUP(complaint_free) struct complaint found;
        complaint_parse(&found, (const char *)output.data);
        const char *texts[] = {found.test, found.assertion, found.file};
        for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
            for (const char *at = texts[i]; at && *at; at++)
                assert_true((unsigned char)*at >= ' ');
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_runner_is_understood),
        cmocka_unit_test(any_output_gives_text_that_is_safe_to_print),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
