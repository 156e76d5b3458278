/* Every way in which a run can end. */
#include "tests/machine/fixture.h"

static void the_exit_status_is_the_commands(void **state UNUSED) {
    const struct observed *seen = RUN("sh", "-c", "exit 127");
    assert_outcome(seen, "exited:127");
    assert_false(seen->result.not_started);
}

static void a_crash_names_its_signal_and_address(void **state UNUSED) {
    const struct observed *seen = RUN("/probe", "crash", "4660");
    assert_outcome(seen, "signaled:SIGSEGV");
    assert_contains(seen->events.data, "100 signal 11 4660 ");
    assert_contains(seen->events.data, "console 0 0 0 probe[100]: segfault at 1234");
}

static void a_command_that_cannot_start_says_why(void **state UNUSED) {
    static const struct {
        const char *command, *directory, *user, *outcome, *cause;
    } cases[] = {
        {"nonesuch", NULL, NULL, "exited:127", "nonesuch: command not found"},
        {"/bin/nonesuch", NULL, NULL, "exited:127", "/bin/nonesuch: no such file"},
        {"/broken/no-interpreter", NULL, NULL, "exited:127", "interpreter /bin/missing: no such"},
        {"/broken/no-loader", NULL, NULL, "exited:127", "interpreter /lib64/ld-linux-x86-64.so.2"},
        {"/broken/crlf", NULL, NULL, "exited:127", "carriage return"},
        {"/broken/i386", NULL, NULL, "exited:126", "32-bit"},
        {"/broken/garbage", NULL, NULL, "exited:126", "Exec format error"},
        {"/data/file", NULL, NULL, "exited:126", "/data/file: not executable"},
        {"/data", NULL, NULL, "exited:126", "/data: is a directory"},
        {"true", "/data/file/x", NULL, "exited:126", "directory /data/file/x: Not a directory"},
        {"true", NULL, "bob", "exited:126", "no user bob"},
        {"true", NULL, "ada:band", "exited:126", "no group band"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct machine_job job = {.arguments = COMMAND(cases[i].command),
                                  .directory = cases[i].directory,
                                  .user = cases[i].user};
        const struct observed *seen = run_trial((struct trial){.job = job});
        assert_outcome(seen, cases[i].outcome);
        assert_true(seen->result.not_started);
        assert_contains(seen->result.message, cases[i].cause);
    }
}

static const struct observed *run_to_deadlock(const char *probe, struct time_model model) {
    const struct observed *seen =
        run_trial((struct trial){.job.arguments = COMMAND("/probe", probe), .model = model});
    assert_outcome(seen, "deadlock");
    assert_in_range(seen->result.virtual_ns, 0, NS_PER_SECOND / 5);
    return seen;
}

static void a_deadlock_names_the_mutex_and_its_owner(void **state UNUSED) {
    const struct time_model models[] = {{0}, STEPS};
    for (size_t i = 0; i < ARRAY_LENGTH(models); i++) {
        const struct observed *seen = run_to_deadlock("join_with_mutex_held", models[i]);
        AUTO_FREE char *wait =
            memory_format("probe|futex %s, held by thread 100\n", seen->out.data);
        assert_contains(seen->events.data, wait);
        assert_contains(seen->events.data, ", for thread 101 to exit\n101 wait 202 ");
    }
}

static void a_deadlock_names_the_pipe_and_the_child(void **state UNUSED) {
    const void *events =
        run_to_deadlock("wait_with_pipe_open", (struct time_model){0})->events.data;
    assert_contains(events, "probe|wait4 for child 101\n");
    assert_contains(events, "probe|read fd 3 (pipe:[");
    assert_contains(events, "whose write end is open in process 100\n");
}

static void a_deadlock_names_the_lock_and_the_stopped(void **state UNUSED) {
    const void *events =
        run_to_deadlock("stop_with_file_locked", (struct time_model){0})->events.data;
    assert_contains(events, "it is stopped\n");
    assert_contains(events, "flock fd 4 (/tmp/lock), locked by process 100\n");
}

static void the_kernels_own_timers_do_not_hide_a_deadlock(void **state UNUSED) {
    run_to_deadlock("pause_beside_worker", (struct time_model){0});
    const struct observed *seen = RUN("/probe", "full_socket");
    assert_outcome(seen, "deadlock");
    assert_contains(seen->events.data, "write fd 4 (socket:[");
}

static void a_timeout_strikes_on_time_and_describes_the_threads(void **state UNUSED) {
    static const struct {
        const char *probe, *wait;
    } cases[] = {
        {"spin", "it is running"},
        {"spin_at_priority", "it is running"},
        {"nap", "for time to pass"},
    };
    const uint64_t timeout = 30 * NS_PER_MS;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct machine_job job = {.arguments = COMMAND("/probe", cases[i].probe, "5"),
                                  .timeout_ns = timeout};
        const struct observed *seen = run_trial((struct trial){.job = job});
        assert_outcome(seen, "timeout");
        assert_in_range(seen->result.virtual_ns, timeout, timeout + NS_PER_MS);
        assert_contains(seen->events.data, cases[i].wait);
    }
}

static void a_timeout_ends_a_job_that_keeps_init_from_running(void **state UNUSED) {
    struct machine_job job = {.arguments = COMMAND("/probe", "spin_at_priority", "99"),
                              .timeout_ns = 30 * NS_PER_MS};
    assert_outcome(run_trial((struct trial){.job = job}), "timeout");
}

static void running_out_of_memory_names_the_process(void **state UNUSED) {
    const struct observed *seen = RUN("sh", "-c", "/probe eat_memory; true");
    assert_outcome(seen, "out-of-memory");
    assert_contains(seen->result.message, "was probe");
}

static void shutting_down_is_a_panic(void **state UNUSED) {
    const struct observed *seen = RUN("/probe", "shut_down");
    assert_outcome(seen, "panic");
    assert_contains(seen->result.message, "shut the machine down");
}

static void what_the_command_leaves_running_ends_with_it(void **state UNUSED) {
    const struct observed *seen = RUN("/probe", "leave_a_child");
    assert_outcome(seen, "exited:0");
    assert_in_range(seen->result.virtual_ns, 0, 50 * NS_PER_MS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_exit_status_is_the_commands),
        cmocka_unit_test(a_crash_names_its_signal_and_address),
        cmocka_unit_test(a_command_that_cannot_start_says_why),
        cmocka_unit_test(a_deadlock_names_the_mutex_and_its_owner),
        cmocka_unit_test(a_deadlock_names_the_pipe_and_the_child),
        cmocka_unit_test(a_deadlock_names_the_lock_and_the_stopped),
        cmocka_unit_test(the_kernels_own_timers_do_not_hide_a_deadlock),
        cmocka_unit_test(a_timeout_strikes_on_time_and_describes_the_threads),
        cmocka_unit_test(a_timeout_ends_a_job_that_keeps_init_from_running),
        cmocka_unit_test(running_out_of_memory_names_the_process),
        cmocka_unit_test(shutting_down_is_a_panic),
        cmocka_unit_test(what_the_command_leaves_running_ends_with_it),
    };
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
