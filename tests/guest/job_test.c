/* A job gets the user, directory, environment, streams and files that it was given. */
#include "tests/machine/fixture.h"

#include <string.h>

static const struct observed *run_job(struct machine_job job) {
    const struct observed *seen = run_trial((struct trial){.job = job});
    assert_outcome(seen, "exited:0");
    return seen;
}

static void users_are_resolved_as_docker_does(void **state UNUSED) {
    static const struct {
        const char *user, *expected;
    } cases[] = {
        {NULL, "0 0 0 10 /root\n"},
        {"ada", "1000 100 100 10 /home/ada\n"},
        {"1000", "1000 100 100 10 /home/ada\n"},
        {"ada:staff", "1000 50 50 /home/ada\n"},
        {"4242", "4242 0 0 /\n"},
        {"4242:77", "4242 77 77 /\n"},
    };
    const char *const *command = COMMAND("sh", "-c", "echo $(id -u) $(id -g) $(id -G) $HOME");
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct machine_job job = {.arguments = command, .user = cases[i].user};
        assert_string_equal(run_job(job)->out.data, cases[i].expected);
    }
}

static void the_environment_is_exactly_what_was_given(void **state UNUSED) {
    struct machine_job job = {.arguments = COMMAND("env"),
                              .environment = COMMAND("A=b c", "HOME=/elsewhere")};
    assert_string_equal(run_job(job)->out.data, "A=b c\nHOME=/elsewhere\n");
}

static void the_command_starts_in_its_directory_with_three_descriptors(void **state UNUSED) {
    struct machine_job job = {.arguments = COMMAND("sh", "-c", "cat file; ls /proc/$$/fd; :"),
                              .directory = "/data"};
    assert_string_equal(run_job(job)->out.data, "original\n0\n1\n2\n");
}

static void streams_are_pipes_kept_apart_and_in_order(void **state UNUSED) {
    struct machine_job job = {.arguments = COMMAND("/probe", "streams"), .user = "ada"};
    const struct observed *seen = run_job(job);
    assert_string_equal(seen->out.data, "135");
    assert_string_equal(seen->err.data, "246");
    const char *at = (const char *)seen->events.data;
    for (int digit = '1'; digit <= '6'; digit++) {
        at = strstr(at, "100 output ");
        assert_non_null(at);
        at = strchr(at, '\n');
        assert_int_equal(at[-1], digit);
    }
}

static void input_arrives_whole(void **state UNUSED) {
    static uint8_t input[300001];
    for (size_t i = 0; i < sizeof input; i++)
        input[i] = i * i >> 5;
    struct machine_job job = {.arguments = COMMAND("cat", "/dev/stdin"),
                              .user = "ada",
                              .has_input = true,
                              .input = {input, sizeof input}};
    const struct observed *seen = run_job(job);
    assert_int_equal(seen->out.size, sizeof input);
    assert_memory_equal(seen->out.data, input, sizeof input);

    job.arguments = COMMAND("true");
    run_job(job);
    job.arguments = COMMAND("cat");
    job.input.size = 0;
    assert_int_equal(run_job(job)->out.size, 0);
    job.has_input = false;
    assert_int_equal(run_job(job)->out.size, 0);
}

static void a_terminal_is_all_three_streams(void **state UNUSED) {
    struct machine_job job = {
        .arguments = COMMAND("sh", "-c", "wc -c; stty size >&2; echo mine >/dev/tty; seq 3000"),
        .user = "ada",
        .tty = true,
        .has_input = true,
        .input = {(const uint8_t *)"one\ntwo", 7},
    };
    const struct observed *seen = run_job(job);
    assert_contains(seen->out.data, "7\r\n24 80\r\nmine\r\n1\r\n");
    assert_contains(seen->out.data, "\r\n2999\r\n3000\r\n");
    assert_int_equal(seen->err.size, 0);
}

static void a_script_without_an_interpreter_goes_to_the_shell(void **state UNUSED) {
    assert_string_equal(RUN("/broken/plain", "this")->out.data, "plain, with this\n");
}

static void further_images_are_mounted_writable(void **state UNUSED) {
    struct machine_image images[] = {{.bytes = fixture_image(false)},
                                     {.bytes = fixture_image(true), .mount_point = "/a/b"}};
    struct machine_job job = {.arguments = COMMAND("sh", "-c", "touch /a/b/new && ls /a/b"),
                              .images = images,
                              .image_count = 2};
    assert_string_equal(run_job(job)->out.data, "new\nprobe\n");
}

static void an_image_that_cannot_be_mounted_is_an_error(void **state UNUSED) {
    static const uint8_t zeros[8192];
    struct machine_image image = {.bytes = {zeros, sizeof zeros}};
    struct machine *machine = fixture_ready((struct time_model){0});
    struct machine_job job = {.arguments = COMMAND("true"), .images = &image, .image_count = 1};
    fixture_give(machine, &(struct trial){.job = job});
    struct machine_result result;
    struct error err;
    assert_fails(machine_run(machine, NULL, ENGINE_NO_LIMIT, &result, &err), &err,
                 "cannot mount the root");
}

static void a_job_beyond_the_limits_is_refused(void **state UNUSED) {
    struct machine *machine = fixture_ready((struct time_model){0});
    struct machine_image image = {.bytes = fixture_image(true)};
    struct machine_job job = {.arguments = COMMAND("true"), .images = &image, .image_count = 1};
    struct error err;
    job.cores = MACHINE_MAX_CORES + 1;
    assert_fails(machine_set_job(machine, &job, &err), &err, "cores");
    job.cores = 1;
    job.epoch = MACHINE_MAX_EPOCH + 1;
    assert_fails(machine_set_job(machine, &job, &err), &err, "epoch");
    job.epoch = 0;
    static char huge[MACHINE_MAX_JOB_TEXT];
    memset(huge, 'x', sizeof huge - 1);
    job.environment = COMMAND(huge);
    assert_fails(machine_set_job(machine, &job, &err), &err, "environment");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(users_are_resolved_as_docker_does),
        cmocka_unit_test(the_environment_is_exactly_what_was_given),
        cmocka_unit_test(the_command_starts_in_its_directory_with_three_descriptors),
        cmocka_unit_test(streams_are_pipes_kept_apart_and_in_order),
        cmocka_unit_test(input_arrives_whole),
        cmocka_unit_test(a_terminal_is_all_three_streams),
        cmocka_unit_test(a_script_without_an_interpreter_goes_to_the_shell),
        cmocka_unit_test(further_images_are_mounted_writable),
        cmocka_unit_test(an_image_that_cannot_be_mounted_is_an_error),
        cmocka_unit_test(a_job_beyond_the_limits_is_refused),
    };
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
