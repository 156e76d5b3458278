#include "cli/spec/test_caches.h"

#include "judge/test_runners.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Commands that run what a project or their arguments tell them to. */
#define DELEGATING_COMMAND                                                                         \
    "^(g?make|just|npm|npx|pnpm|yarn|bunx?|env|timeout|(ba|da|z)?sh|[^ ]*\\.(ba)?sh)( |$)"

/* Any line of the text. */
static bool matches(const char *pattern, const char *text) {
    regex_t regex;
    if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB | REG_NEWLINE) != 0)
        abort(); /* it is our own, so memory has run out */
    bool found = regexec(&regex, text, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

static bool is_named(const struct test_runner *runner, const struct string_list *arguments) {
    AUTO_BUFFER struct buffer words = {0};
    buffer_extend(&words, 0);
    for (size_t i = 1; i < arguments->count; i++)
        buffer_format(&words, "%s\n", arguments->items[i]);
    for (char *at = (char *)words.data; (at = strpbrk(at, " \t;&|()'\"/"));)
        *at = '\n';
    return matches(runner->command, (const char *)words.data);
}

/* Asked of the host, so that these names are not among what the run read. */
static bool is_in_project(const struct test_runner *runner, const char *directory) {
    AUTO_FREE char *names = memory_copy_string(runner->project_files);
    for (char *rest = names; rest;) {
        AUTO_FREE char *path = memory_format("%s/%s", directory, strsep(&rest, " "));
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static bool may_start(const struct run_spec *spec, const char *command,
                      const struct test_runner *runner) {
    return matches(runner->command, command) ||
           (matches(DELEGATING_COMMAND, command) &&
            (is_named(runner, &spec->arguments) ||
             (spec->host && is_in_project(runner, spec->directory))));
}

void test_caches_turn_off(struct run_spec *spec) {
    AUTO_FREE char *command = test_runners_spell(&spec->arguments);
    for (size_t i = 0; i < TEST_RUNNER_COUNT; i++) {
        const struct test_runner *runner = &test_runners[i];
        if (!runner->project_files || !may_start(spec, command, runner))
            continue;
        if (runner->setup)
            string_list_add(&spec->helpers[ABI_HELPER_SETUP], runner->setup);
        if (runner->variable && !spec_variable(spec, runner->variable)) {
            AUTO_FREE char *assignment = memory_format("%s=true", runner->variable);
            spec_set_variable(spec, assignment);
        }
    }
}
