/* Ordinary software finds what it expects. The checks themselves are in probe/. */
#include "tests/machine/fixture.h"

/* As an ordinary user, in a root that holds nothing but the program. */
static void works_anywhere(void **state) {
    struct trial trial = {.job = {.arguments = COMMAND("/probe", *state), .user = "1000:1000"}};
    trial.bare = true;
    assert_outcome(run_trial(trial), "exited:0");
    trial.model = STEPS;
    assert_outcome(run_trial(trial), "exited:0");
}

static void works_as_root(void **state) {
    assert_outcome(RUN("/probe", *state), "exited:0");
}

static void cores_are_what_the_job_says(void **state UNUSED) {
    static const struct {
        uint32_t cores;
        const char *text;
    } cases[] = {{1, "1"}, {4, "4"}, {65, "65"}, {MACHINE_MAX_CORES, "1024"}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct machine_job job = {.arguments = COMMAND("/probe", "cores", cases[i].text),
                                  .cores = cases[i].cores};
        assert_outcome(run_trial((struct trial){.job = job}), "exited:0");
    }
    struct machine_job job = {.arguments = COMMAND("nproc"), .cores = 6};
    assert_string_equal(run_trial((struct trial){.job = job})->out.data, "6\n");
}

static void localhost_joins_the_roots_own_hosts(void **state UNUSED) {
    const struct observed *seen = RUN("sh", "-c", "/probe loopback && cat /etc/hosts");
    assert_outcome(seen, "exited:0");
    assert_contains(seen->out.data, "10.0.0.1 elsewhere # not localhost\n127.0.0.1\tlocalhost\n");
}

static void file_work_makes_events(void **state UNUSED) {
    const void *events = RUN("/probe", "file_events")->events.data;
    assert_contains(events, "100 create 33188 ");
    assert_contains(events, " /tmp/first\n100 open 577 ");
    assert_contains(events, " /tmp/first\n100 write 5 0 5 /tmp/first\n100 close 5 ");
    assert_contains(events, " /tmp/first\n"
                            "100 rename 0 0 0 /tmp/first|/second\n"
                            "100 unlink 0 0 0 /second\n"
                            "100 open 577 0 0 /dev/rewind\n"
                            "100 mark 0 0 0 halfway\n"
                            "100 exit 0 1 0 \n");
}

static void processes_make_events(void **state UNUSED) {
    const void *events =
        RUN("sh", "-c", "/probe nap 9 & sleep 1; kill $!; wait; exit 3")->events.data;
    assert_contains(events, "100 exec 100 0 0 /usr/bin/sh|sh|-c|");
    assert_contains(events, "100 fork 101 101 0 \n");
    assert_contains(events, " switch 101 101 1 \n");
    assert_contains(events, "101 exec 101 0 0 /probe|/probe|nap|9\n");
    assert_contains(events, "101 signal 15 0 ");
    assert_contains(events, "101 exit 15 1 0 \n");
    assert_contains(events, "100 exit 768 1 0 \n");
}

static void a_thread_that_executes_takes_over_the_pid(void **state UNUSED) {
    const struct observed *seen = RUN("/probe", "exec_from_thread");
    assert_outcome(seen, "exited:0");
    assert_contains(seen->events.data, "100 fork 100 101 0 \n");
    assert_contains(seen->events.data, "100 exec 101 0 0 /probe|probe|cores|1\n");
}

static void signals_leave_vectors_as_the_real_cpu_does(void **state UNUSED) {
    const struct observed *seen = RUN("/probe", "vectors_under_signals");
    assert_outcome(seen, "exited:0");
    shell("test \"$('%s' vectors_under_signals)\" = '%s'", NATIVE_PROBE,
          (const char *)seen->out.data);
}

#define PROBE_TEST(test, name)                                                                     \
    { name, test, NULL, NULL, name }

int main(void) {
    const struct CMUnitTest tests[] = {
        PROBE_TEST(works_anywhere, "system_files"),
        PROBE_TEST(works_anywhere, "writable_places"),
        PROBE_TEST(works_anywhere, "inotify"),
        PROBE_TEST(works_anywhere, "file_locks"),
        PROBE_TEST(works_anywhere, "ptys"),
        PROBE_TEST(works_anywhere, "loopback"),
        PROBE_TEST(works_anywhere, "socket_timeout"),
        PROBE_TEST(works_anywhere, "retransmission"),
        PROBE_TEST(works_anywhere, "tracing"),
        PROBE_TEST(works_anywhere, "seccomp"),
        PROBE_TEST(works_anywhere, "namespaces"),
        PROBE_TEST(works_anywhere, "runtime_support"),
        PROBE_TEST(works_anywhere, "futexes"),
        PROBE_TEST(works_anywhere, "epoll"),
        PROBE_TEST(works_anywhere, "signal_timers"),
        PROBE_TEST(works_anywhere, "io_uring"),
        PROBE_TEST(works_anywhere, "sysv_ipc"),
        PROBE_TEST(works_anywhere, "posix_ipc"),
        PROBE_TEST(works_as_root, "overlay"),
        PROBE_TEST(works_as_root, "acls"),
        cmocka_unit_test(cores_are_what_the_job_says),
        cmocka_unit_test(localhost_joins_the_roots_own_hosts),
        cmocka_unit_test(signals_leave_vectors_as_the_real_cpu_does),
        cmocka_unit_test(file_work_makes_events),
        cmocka_unit_test(processes_make_events),
        cmocka_unit_test(a_thread_that_executes_takes_over_the_pid),
    };
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
