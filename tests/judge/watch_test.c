/* Runs are written as lines: "PID>CHILD" forks, "PID$WORDS" executes, "PID:TEXT" prints a line, and
 * "PID=STATUS" exits. runners_test.sh has the real runners. */
#include "judge/test_watch.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

static void print_in_pieces(struct test_watch *watch, uint32_t pid, const char *line,
                            struct random *random) {
    AUTO_FREE char *text = memory_format("%s\n", line);
    for (size_t at = 0, size; text[at]; at += size) {
        size = 1 + random_below(random, strlen(text + at));
        test_watch_add(watch, &(struct event){.pid = pid,
                                              .kind = EVENT_OUTPUT,
                                              .values = {EVENT_STANDARD_OUTPUT},
                                              .data = (const uint8_t *)text + at,
                                              .size = size});
    }
}

static void add_line(struct test_watch *watch, const char *line, struct random *random) {
    enum { DECIMAL = 10, STATUS_SHIFT = 8 };
    char *rest = NULL;
    struct event event = {.pid = (uint32_t)strtoul(line, &rest, DECIMAL)};
    if (!*rest)
        return;
    uint64_t number = strtoull(rest + 1, NULL, DECIMAL);
    AUTO_FREE char *words = memory_format("path %s", rest + 1);
    if (*rest == '>') {
        event.kind = EVENT_FORK;
        event.values[0] = number;
    } else if (*rest == '=') {
        event.kind = EVENT_EXIT;
        event.values[0] = number << STATUS_SHIFT;
        event.values[1] = 1;
    } else if (*rest == '$') {
        event.kind = EVENT_EXEC;
        event.data = (const uint8_t *)words;
        event.size = strlen(words);
        for (char *space = words; (space = strchr(space, ' '));)
            *space++ = '\0';
    } else {
        print_in_pieces(watch, event.pid, rest + 1, random);
        return;
    }
    test_watch_add(watch, &event);
}

/* Gives "cached", "none" or "searched". */
static const char *judge(const char *run, bool passed, struct random *random) {
    struct test_watch *watch = test_watch_create();
    AUTO_FREE char *copy = memory_copy_string(run);
    for (char *rest = copy; rest;)
        add_line(watch, strsep(&rest, "\n"), random);
    struct test_watch_result result = test_watch_finish(watch, passed);
    if (result.runner)
        assert_null(strpbrk(result.evidence, "\n\r\033"));
    test_watch_destroy(watch);
    if (!result.runner)
        return "searched";
    return result.cached ? "cached" : "none";
}

#define GO "1$go test ./...\n1>2\n2$/tmp/a.test -test.paniconexit0\n"
#define GRADLE "1$/bin/sh ./gradlew build\n1$java -jar gradle-wrapper.jar\n"
#define UNITTEST(progress)                                                                         \
    "1$python3 -m unittest\n1:" progress                                                           \
    "\n1:----------------------------------------------------------------------\n"                 \
    "1:Ran 1 test in 0.000s\n1:\n1:OK (skipped=1)"
#define BEFORE_EMPTY(command)                                                                      \
    "1$sh -c script\n1>2\n2$" command "\n1>3\n3$python3 -m unittest\n3:Ran 0 tests in 0.0s\n3:OK"
#define IDLE_SUBMAKE "1>4\n4$make -C b check\n4>5\n5$perl v.pl\n4:make[1]: 'check' is up to date."

static const struct {
    const char *expected, *run;
} runs[] = {
    {"cached", GO "1:ok  \tm/a\t0.1s\n1:ok  \tm/b\t(cached)"},
    {"searched", GO "1:?   \tm/b\t[no test files]\n1:ok  \tm/a\t0.1s"},
    {"none", GO "1:?   \tm/b\t[no test files]\n1:ok  \tm/a\t0.1s [no tests to run]"},
    {"searched", "1$./show\n1:ok  \tm/b\t(cached)\n1:> Task :test UP-TO-DATE"},
    {"cached", GRADLE "1:> Task :a:test\n1:> Task :b:test FROM-CACHE"},
    {"searched", GRADLE "1:> Task :testClasses UP-TO-DATE\n1:> Task :test"},
    {"none", GRADLE "1:> Task :test NO-SOURCE"},
    {"none", "1$node /p/.bin/tape none.js\n1:1..0\n1:# tests 0\n1:# pass  0\n1:# ok"},
    {"searched", "1$node /p/.bin/tape a.js\n1:1..2\n1:# tests 2\n1:# pass  0\n1:# fail  2"},
    {"cached", GRADLE "1:> Task :a:test\n1:> Task :b:test UP-TO-DATE"},
    {"searched", GRADLE "1:> Task :a:test\n1:> Task :lib:test SKIPPED"},
    {"searched", GRADLE "1:> Task :test NO-SOURCE\n1>2\n2$java Main Gradle_Test_Executor_1"},
    {"cached", "1$bazel test //...\n1://a:t   \033[32m(cached) PASSED\033[0m in 0.1s"},
    {"searched", "1$bazel test //...\n1:Executed 2 out of 2 tests: 2 tests pass."},
    {"cached", "1$node /p/.bin/turbo test\n1:::group::a:test\n1:cache hit, replaying logs"},
    {"searched", "1$node /p/.bin/turbo test\n1:a:build: cache hit\n1:a:test: cache miss"},
    {"none", "1$/bin/sh /usr/bin/mvn test\n1:[INFO] Tests are skipped."},
    {"searched", "1$/bin/sh /usr/bin/mvn test\n1:[INFO] No tests to run.\n"
                 "1:[INFO] Tests run: 11, Failures: 0, Errors: 0, Skipped: 1"},
    {"none", "1$make test\n1>2\n2$cc a.c\n2>3\n3$cc1 a.c\n1>4\n4$ctest\n4:No tests were found!!!"},
    {"searched", "1$make test\n1>2\n2$ctest\n2:No tests were found!!!\n1>3\n3$sh other.sh"},
    {"searched", "1$make all test\n1:make: Nothing to be done for 'all'.\n1>2\n2$grep a b"},
    {"searched", "1$make -j\n1>2\n2$echo a\n1>3\n3$echo b"},
    {"none", "1$python3 -m unittest\n1:Ran 0 tests in 0.000s\n1:\n1:NO TESTS RAN\n1=5"},
    {"searched", "1$python3 -m unittest\n1:Ran 0 tests in 0.000s\n1:\n1:FAILED (errors=1)\n1=1"},
    {"searched", "1$python3 -m unittest\n1:Ran 12 tests in 0.000s\n1:\n1:OK (skipped=1)"},
    {"none", UNITTEST("s")},
    {"none", UNITTEST("database ... ok\n1:test_a (m.A.test_a) ... skipped 'ok'")},
    {"searched", UNITTEST(".s")},
    {"searched", UNITTEST("s.")},
    {"searched", UNITTEST("test_a (m.A.test_a) ... ok\n1:setUpClass (m.B) ... skipped 'why'")},
    {"searched", UNITTEST("test_a (m.A)\n1:It adds. ... ok\n1:skipped 'why'")},
    {"none", "1$pytest -q\n1:ssss [ 72%]\n1:ss   [100%]\n1:100 skipped in 0.1s"},
    {"searched", "1$pytest -qq\n1:ss.s [ 72%]\n1:ss   [100%]"},
    {"none", BEFORE_EMPTY("python3 -V")},
    {"none", BEFORE_EMPTY("node pretest.js")},
    {"none", BEFORE_EMPTY("/bin/sh ./tests/setup-test-db.sh")},
    {"none", BEFORE_EMPTY(".venv/bin/python3 generate.py")},
    {"none", BEFORE_EMPTY("/usr/bin/python3 /usr/bin/pytest --version")},
    {"none", BEFORE_EMPTY("/bin/sh ./configure\n2>9\n9$./conftest")},
    {"searched", BEFORE_EMPTY("./prog")},
    {"searched", BEFORE_EMPTY("/p/build/queue_test")},
    {"searched", BEFORE_EMPTY("python3 tests/test_queue.py")},
    {"searched", BEFORE_EMPTY("/bin/sh ./run-tests.sh")},
    {"searched", BEFORE_EMPTY("python3 -m pytest")},
    {"searched", BEFORE_EMPTY("python3 -V") "\n1>4\n4$python3 race.py"},
    {"searched", "1$cargo test\n1>2\n2$/p/deps/own-0123456789abcdef\n1>3\n3$rustdoc --test\n"
                 "3:test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured"},
    {"none", "1$sh -c script\n1>2\n2$perl v.pl\n1>3\n3$pytest\n3=5"},
    {"none", "1$make test\n1>2\n2$perl v.pl\n1:make: Nothing to be done for 'test'."},
    {"none", "1$make check\n" IDLE_SUBMAKE},
    {"searched", "1$make check\n1>2\n2$make -C a check\n2>3\n3$sh cases.sh\n" IDLE_SUBMAKE},
};

static void each_run_is_judged_however_its_output_is_cut(void **state UNUSED) {
    struct random random = random_seeded(1, 0);
    for (size_t i = 0; i < ARRAY_LENGTH(runs); i++) {
        const char *verdict = judge(runs[i].run, !strstr(runs[i].run, "\n1="), &random);
        if (strcmp(verdict, runs[i].expected) != 0)
            fail_msg("%s, not %s:\n%s", verdict, runs[i].expected, runs[i].run);
    }
}

static void any_run_gives_only_printable_evidence(void **state UNUSED) {
    struct random random = random_seeded(2, 0);
    size_t untested = 0;
    for (uint64_t left = property_cases(100); left > 0; left--) {
        AUTO_BUFFER struct buffer run = {0};
        buffer_format(&run, "%s", runs[random_below(&random, ARRAY_LENGTH(runs))].run);
        mutate(&run, &random);
        untested += strcmp(judge((const char *)run.data, true, &random), "searched") != 0;
    }
    assert_true(untested > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_run_is_judged_however_its_output_is_cut),
        cmocka_unit_test(any_run_gives_only_printable_evidence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
