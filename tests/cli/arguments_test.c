#include "cli/commands/commands.h"
#include "cli/options/search.h"
#include "tests/support/support.h"

#define WORDS(...) ((char *const[]){__VA_ARGS__, NULL})

static void values_can_be_given_in_every_usual_way(void **state UNUSED) {
    struct error err;
    AUTO_ARGUMENTS struct arguments arguments;
    assert_ok(arguments_parse(
                  &arguments, &run_command,
                  WORDS("--env=A=1", "--env", "B=2", "-e", "C=3", "-eD=4", "--env=", "-t", "x"),
                  &err),
              &err);
    const char *const expected[] = {"A=1", "B=2", "C=3", "D=4", ""};
    size_t index = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(expected); i++)
        assert_string_equal(arguments_next(&arguments, "env", &index), expected[i]);
    assert_null(arguments_next(&arguments, "env", &index));
    assert_true(arguments_has(&arguments, "tty"));
}

static void the_commands_own_options_are_left_alone(void **state UNUSED) {
    char *const *lines[] = {WORDS("--", "ls", "--json", "--", "--help"),
                            WORDS("ls", "--json", "--", "--help")};
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
        struct error err;
        AUTO_ARGUMENTS struct arguments arguments;
        assert_ok(arguments_parse(&arguments, &run_command, lines[i], &err), &err);
        assert_int_equal(arguments.operands.count, 4);
        assert_int_equal(arguments.option_count, 0);
        assert_false(arguments.help);
    }
}

/* An abbreviation would break a script as soon as a second option began in the same way. */
static void options_cannot_be_abbreviated(void **state UNUSED) {
    struct error err;
    AUTO_ARGUMENTS struct arguments arguments;
    assert_fails(arguments_parse(&arguments, &show_command, WORDS("last", "--js"), &err), &err,
                 "no option --js");
}

static void a_number_that_overflows_is_refused(void **state UNUSED) {
    struct error err;
    AUTO_ARGUMENTS struct arguments arguments;
    uint64_t number = 0;
    assert_ok(arguments_parse(&arguments, &show_command,
                              WORDS("--seed", "18446744073709551615", "last", "--epoch",
                                    "18446744073709551616"),
                              &err),
              &err);
    assert_ok(arguments_number(&arguments, "seed", 0, UINT64_MAX, &number, &err), &err);
    assert_int_equal(number, UINT64_MAX);
    assert_fails(arguments_number(&arguments, "epoch", 0, UINT64_MAX, &number, &err), &err,
                 "--epoch takes a whole number");
}

static void assert_words(struct string_list words, char *const *expected) {
    size_t count = 0;
    for (; expected[count]; count++)
        assert_string_equal(count < words.count ? words.items[count] : "", expected[count]);
    assert_int_equal(words.count, count);
    string_list_free(&words);
}

static void a_written_command_line_has_only_its_own_options(void **state UNUSED) {
    struct error err;
    AUTO_ARGUMENTS struct arguments arguments;
    assert_ok(arguments_parse(&arguments, &check_command,
                              WORDS("-eA=1", "--json", "-j2", "--seed", "3", "-t", "--timeout=5s",
                                    "--all", "--junit", "a.xml", "--", "true"),
                              &err),
              &err);
    assert_words(arguments_copy(&arguments, COPY_TO_RECIPE),
                 WORDS("--env=A=1", "--tty", "--timeout=5s"));
    assert_words(arguments_copy(&arguments, COPY_TO_TASKS),
                 WORDS("--jobs=2", "--timeout=5s", "--all"));
}

static void a_task_accepts_every_option_that_is_copied_to_it(void **state UNUSED) {
    for (size_t i = 0; i < COMMAND_MAX_GROUPS && check_command.groups[i]; i++) {
        for (const struct option *option = check_command.groups[i]->options; option->name;
             option++) {
            AUTO_FREE char *word = memory_format("--%s", option->name);
            if (option->copies & COPY_TO_TASKS)
                assert_ptr_equal(arguments_find_option(&slurm_task_command, word), option);
            if (option->copies & COPY_TO_RECIPE)
                assert_ptr_equal(arguments_find_option(&run_command, word), option);
        }
    }
}

static void another_command_may_take_some_of_the_searchs_groups(void **state UNUSED) {
    const struct command command = {"other", .operand = &command_operand,
                                    .groups = {&budget_options, &input_options}};
    struct error err;
    AUTO_ARGUMENTS struct arguments arguments;
    AUTO_SEARCH_REQUEST struct search_request request = {0};
    assert_ok(
        arguments_parse(&arguments, &command, WORDS("--budget", "2s", "-m", "100M", "true"), &err),
        &err);
    assert_ok(search_request_read(&request, &arguments, NULL, &err), &err);
    assert_int_equal(request.budget.time_ns, 2 * NS_PER_SECOND);
    assert_int_equal(request.inputs.memory, 100 << 20);
    assert_true(request.scope.causes.listed[CAUSE_SCHEDULE]);
    assert_int_equal(request.cluster.slurm.shards, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_can_be_given_in_every_usual_way),
        cmocka_unit_test(the_commands_own_options_are_left_alone),
        cmocka_unit_test(options_cannot_be_abbreviated),
        cmocka_unit_test(a_number_that_overflows_is_refused),
        cmocka_unit_test(a_written_command_line_has_only_its_own_options),
        cmocka_unit_test(a_task_accepts_every_option_that_is_copied_to_it),
        cmocka_unit_test(another_command_may_take_some_of_the_searchs_groups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
