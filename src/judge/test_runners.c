#include "judge/test_runners.h"

#include <string.h>

/* A program with one of these names, whether or not an interpreter comes before it. */
#define PROGRAM(names)                                                                             \
    "^((env|node|python[0-9.]*|perl|ruby[0-9.]*|php[0-9.]*|(ba|da)?sh)( -[XW] [^ ]+| -[^ ]+)* "    \
    "([^ ]*/)?)*(" names ")( |$)"

#define MAKE PROGRAM("g?make")
#define MAKE_IS_IDLE(goal)                                                                         \
    "^g?make(\\[[0-9]+\\])?: (Nothing to be done for ." goal ".|." goal ". is up to date)\\.$"
#define MAKE_ADVICE                                                                                \
    "make takes the work for done. Remove what it made, as with --setup 'make clean', or declare " \
    "the target .PHONY."

#define GRADLE_TEST "^(> Task )?[^ ]*:(test|(integration|functional|jvm)Test|test[A-Za-z]*UnitTest)"

/* Every test task runs. A task that only gathers test tasks has no action to lose, and is disabled
 * so that it is shown as SKIPPED: as UP-TO-DATE it would look like a cached result. */
#define GRADLE_SCRIPT                                                                              \
    "allprojects { tasks.withType(Test) { outputs.upToDateWhen { false }; "                        \
    "outputs.cacheIf { false } } }; "                                                              \
    "def gathers; gathers = { t -> t.actions.empty && "                                            \
    "t.taskDependencies.getDependencies(t).every { it instanceof Test || gathers(it) } }; "        \
    "gradle.taskGraph.whenReady { graph -> graph.allTasks.each { "                                 \
    "if (it.name ==~ /test|.*Test/ && gathers(it)) it.enabled = false } }"

/* go's cache of results is turned off by the guest's kernel, in go_cache.c. */
const struct test_runner test_runners[] = {
    {
        "go",
        .command = "^go( -C[ =][^ ]+)? test( |$)",
        .worker = " -test\\.",
        .cached = "(^|\"Output\":\")ok +(\t|\\\\t).*\\(cached\\)",
        .none = "(^|\"Output\":\")(ok|\\?) .*\\[no (test files|tests to run)\\]",
        .ran = "(^|\"Output\":\")(ok +|FAIL)(\t|\\\\t)",
        .advice =
            "Check the packages, the build tags and -run. If results are cached, add -count=1.",
    },
    {
        "gotestsum",
        .command = "^gotestsum( |$)",
        .none = "^DONE (0 tests|([0-9]+) tests?, \\2 skipped) in ",
        .ran = "^DONE [0-9]+ ",
        .advice = "Check the packages, the build tags and -run.",
    },
    {
        "the Go test",
        .none = "^testing: warning: no tests to run$",
        .advice = "Check -test.run.",
    },
    {
        "Gradle",
        .command = PROGRAM("gradlew?"),
        .cached = GRADLE_TEST " (UP-TO-DATE|FROM-CACHE)$",
        .none = GRADLE_TEST " (NO-SOURCE|SKIPPED)$",
        .ran = GRADLE_TEST "( FAILED)?$|Gradle_Test_Executor",
        .advice = "Check that the project has tests. If results are cached, add --rerun-tasks.",
        .setup = "d=${GRADLE_USER_HOME:-$HOME/.gradle}/init.d; { mkdir -p \"$d\" && echo "
                 "'" GRADLE_SCRIPT "' >\"$d/rewind.gradle\"; } 2>/dev/null || true",
        .project_files =
            "gradlew settings.gradle settings.gradle.kts build.gradle build.gradle.kts",
    },
    {
        "Bazel",
        .command = PROGRAM("bazel(isk|w|-real|-[0-9.]+)?"),
        .cached = "^@*[^ ]*//.* \\(cached\\) +PASSED|^Executed 0 out of [0-9]+ tests?: [0-9]+ "
                  "tests? pass(es)?\\.",
        .none = "^ERROR: No test targets were found",
        .ran = "^Executed [1-9]",
        .empty_status = 4,
        .advice = "Check the targets. If results are cached, add --nocache_test_results.",
        .setup = "{ printf '\\ntest --nocache_test_results\\n' >>\"$HOME/.bazelrc\"; } 2>/dev/null "
                 "|| true",
        .project_files = "MODULE.bazel WORKSPACE WORKSPACE.bazel",
    },
    {
        "Turborepo",
        .command = PROGRAM("turbo"),
        .cached = ":test[^ ]* cache hit",
        .none = "No tasks were executed as part of this run",
        .wraps = true,
        .advice = "Check the task and --filter. If results are cached, add --force.",
        .variable = "TURBO_FORCE",
        .project_files = "turbo.json turbo.jsonc",
    },
    {
        "Nx",
        .command = PROGRAM("nx(\\.js)?"),
        .cached = "nx run [^ ]*:test.*\\[(local cache|remote cache|existing outputs match)",
        .none = "^ *NX +No tasks were run",
        .advice = "Check the target and the projects. If results are cached, add --skip-nx-cache.",
        .variable = "NX_SKIP_NX_CACHE",
        .project_files = "nx.json",
    },
    {
        "Maven",
        .command = PROGRAM("mvnw?"),
        .none = "Tests run: ([0-9]+), Failures: 0, Errors: 0, Skipped: \\1(,|$)|"
                "^\\[INFO\\] (No tests to run|Tests are skipped)\\.$",
        .ran = "Tests run: [1-9]|^\\[INFO\\] --- [^ ]*(exec|scalatest|frontend|invoker|antrun)",
        .advice = "Check -Dtest, -DskipTests and the names of the test classes.",
    },
    {
        "make",
        .command = MAKE,
        .none = MAKE_IS_IDLE("[^ ]*(test|check)[^ ]*"),
        .launches = true,
        .advice = MAKE_ADVICE,
    },
    {
        "make",
        .command = MAKE,
        .none = MAKE_IS_IDLE("[^ ]+"),
        .launches = true,
        .as_command = true,
        .advice = MAKE_ADVICE,
    },
    {
        "ninja",
        .command = "^ninja( |$)",
        .none = "^ninja: no work to do\\.$",
        .launches = true,
        .as_command = true,
        .advice = "ninja takes the work for done. Remove what it made, as with --setup 'ninja -t "
                  "clean'.",
    },
    {
        "CTest",
        .command = "^ctest( |$)",
        .worker = "^",
        .none = "^No tests were found|^No test configuration file found|"
                "Test +#[0-9]+: .*\\*\\*\\*(Skipped|Not Run \\(Disabled\\))",
        .ran = "Test +#[0-9]+: ",
        .empty_status = 8,
        .advice = "Check --test-dir, -R and -L, and that the project calls enable_testing().",
    },
    {
        "Meson",
        .command = PROGRAM("meson(\\.py)? test"),
        .none = "^No (suitable )?tests defined\\.$|^Ok: +0 *$",
        .ran = "^(Ok|Expected Fail|Fail|Unexpected Pass|Timeout): +[1-9]",
        .advice = "Check the names of the tests and --suite, and why tests are skipped.",
    },
    {
        "GoogleTest",
        .none = "^\\[  PASSED  \\] 0 tests\\.$",
        .ran = "^\\[  (PASSED|FAILED)  \\] ",
        .advice = "Check --gtest_filter and GTEST_FILTER, and why tests are skipped.",
    },
    {
        "the Rust test",
        .none = "^test result: ok\\. 0 passed; 0 failed; [0-9]+ ignored; 0 measured",
        .ran = "^test result: ",
        .advice = "Check the filter and the features. In a workspace, add --workspace.",
    },
    {
        "pytest",
        .command = PROGRAM("py\\.?test(-[0-9.]+)?"),
        .none = "^(=+ )?(no tests ran|([0-9]+ (skipped|deselected|warnings?)(, )?)+) in [0-9.]+s|"
                "^s+ +\\[100%\\]$",
        .ran = "^(=+ )?[0-9]+ [a-z]+.* in [0-9.]+s|^s*[.FExX][.FExXs]* +\\[ *[0-9]+%\\]$",
        .empty_status = 5,
        .status_tells = true,
        .advice = "Check the paths, -k and -m. `pytest -rs` says why tests are skipped.",
    },
    {
        "unittest",
        .command = "^python[0-9.]*( |$)",
        .none = "^Ran (0 tests in |([0-9]+) tests? in [^ ]+ OK \\(skipped=\\2\\)$)",
        /* A class that is skipped whole counts as skipped but not as run, so the totals can be
         * equal although a test passed. The progress tells. */
        .ran = "^Ran [0-9]+ tests? in |^[.sx]*(s[.x]|[.x]s)[.sx]* -{70}$|"
               " \\([^ ]+\\.[^ ]+\\) (.* )?\\.\\.\\. (.* )?(ok|expected failure)$",
        .wraps = true,
        .empty_status = 5,
        .advice = "Check the directory and the names of the files. -v says why tests are skipped.",
    },
    {
        "Jest",
        .command = PROGRAM("jest(\\.js)?"),
        .none = "^No tests found|^Tests: +([0-9]+ (skipped|todo), )*[0-9]+ total$",
        .ran = "^(Tests|Test Suites): .*[0-9] (passed|failed)",
        .empty_status = 1,
        .advice = "Check the paths and -t, and leave out --onlyChanged.",
    },
    {
        "Vitest",
        .command = PROGRAM("vitest(\\.mjs)?"),
        .none =
            "^No test files found|^ +Tests +(no tests|([0-9]+ (skipped|todo)[ |]+)+\\([0-9]+\\))$",
        .ran = "^ +(Tests .*[0-9] passed|(Tests|Test Files) .*[0-9] failed)",
        .empty_status = 1,
        .advice = "Check the paths and -t, and leave out --changed.",
    },
    {
        "Mocha",
        .command = PROGRAM("_?mocha(\\.js)?"),
        .none = "^  0 passing \\(|^Error: No test files found",
        .ran = "^  [0-9]+ (passing|failing)",
        .empty_status = 1,
        .advice = "Check the paths and --grep.",
    },
    {
        "node",
        .command = "^node( |$)",
        .none = "^(#|\xe2\x84\xb9) pass +0$",
        .ran = "^(#|\xe2\x84\xb9) (pass|fail|cancelled) +[1-9]",
        .advice = "Check the paths, and any pattern for the names of tests.",
    },
    {
        "the Ruby test",
        .command = "^ruby[0-9.]*( |$)",
        .none = "^([0-9]+) runs, 0 assertions, 0 failures, 0 errors, \\1 skips$|"
                "^0 examples, 0 failures$",
        .ran = "^[0-9]+ (runs|examples?), ",
        .advice = "Check the paths and the filters, and why tests are skipped.",
    },
    {
        "PHPUnit",
        .command = PROGRAM("phpunit(\\.phar)?"),
        .none = "^No tests executed!$|^Tests: ([0-9]+), Assertions: 0, Skipped: \\1\\.$",
        .ran = "^(OK \\(|Tests: )[0-9]",
        .empty_status = 1,
        .advice = "Check the paths and --filter, and why tests are skipped.",
    },
    {
        "prove",
        .command = PROGRAM("prove"),
        .none = "^Result: NOTESTS$",
        .ran = "^Result: ",
        .advice = "Check the paths, and why tests are skipped.",
    },
};

const char test_runners_launchers[] = "^(ba|da)?sh( [^ ]+)* -[a-z]*c |^env( |$)|" PROGRAM(
    "g?make|ninja|cmake|meson|just|cargo|npm(-cli\\.js)?|npx(-cli\\.js)?|pnpm(\\.c?js)?|"
    "yarn(\\.js)?|timeout|time|nice|nohup|stdbuf|xargs|find|echo|printf|true|cat|tee|head|tail|"
    "grep|sed|g?awk|mawk|tr|cut|sort|uniq|wc|mkdir|mktemp|rm|cp|mv|ln|touch|chmod|install|ls|"
    "pwd|date|uname|nproc|id|which|basename|dirname|readlink|realpath|expr|tput");

const char test_runners_builders[] =
    "^go (build|vet|env|list|mod|fmt|generate|version|tool (cover|compile|link))( |$)|"
    "^[^ ]+( [^ ]+){0,2} (--version|--help)$|" PROGRAM(
        "([^ ]+-)?(cc|c\\+\\+|gcc|g\\+\\+|clang|clang\\+\\+|as|ar|ld|ranlib|strip)(-[0-9]+)?|"
        "s?ccache|pkg-config|pkgconf|rustc|build-script-build|javac|tsc|eslint(\\.js)?|gofmt|"
        "ruff|flake8|mypy|pip3?|git|configure");

/* The names that end in 16 digits are Cargo's. */
const char test_runners_tests[] = "^test$|^node( [^ ]+)* --test( |$)|" PROGRAM(
    "(tests?[-_.][^ /]+|tests|[^ /]+[-_.](tests?|spec)|[^ /]*Tests?|(run|unit)tests?)(\\.[a-z]+)?|"
    "[^ /]+-[0-9a-f]{16}|py\\.?test(-[0-9.]+)?|ctest|(jest|vitest|_?mocha)(\\.m?js)?|rspec|phpunit|"
    "prove|bats|tox|(gradlew?|mvnw?|bazel|bun|deno|dotnet|swift|mix|zig)( [^ ]+)* test");

char *test_runners_spell(const struct string_list *words) {
    struct buffer line = {0};
    buffer_extend(&line, 0);
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        buffer_append(&line, " ", i > 0);
        for (const char *at = i == 0 && strrchr(word, '/') ? strrchr(word, '/') + 1 : word; *at;
             at++)
            buffer_append(&line, *at == ' ' ? "_" : at, 1);
    }
    return (char *)line.data;
}
