#include "cli/options/arguments.h"
#include "tests/support/support.h"

#define AUTO_ARGUMENTS CLEANUP(arguments_free)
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_can_be_given_in_every_usual_way),
        cmocka_unit_test(the_commands_own_options_are_left_alone),
        cmocka_unit_test(options_cannot_be_abbreviated),
        cmocka_unit_test(a_number_that_overflows_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
