/* Time and chance are functions of the inputs. */
#include "tests/machine/fixture.h"

#include <stdlib.h>
#include <string.h>

enum { FRESH_RUNS = 5, MAX_OVERSHOOT_NS = 100000 };

static uint64_t figure(const struct observed *seen, const char *name) {
    assert_outcome(seen, "exited:0");
    assert_contains(seen->out.data, name);
    return strtoull(strstr((const char *)seen->out.data, name) + strlen(name), NULL, 10);
}

static const struct observed *measure(struct time_model model, uint64_t seed) {
    struct machine_job job = {.arguments = COMMAND("/probe", "measure"), .seed = seed};
    return run_trial((struct trial){.job = job, .model = model});
}

static void fresh_runs_have_no_spread(void **state UNUSED) {
    const struct time_model models[] = {{0}, STEPS};
    for (size_t i = 0; i < ARRAY_LENGTH(models); i++) {
        const struct observed *first = measure(models[i], 0);
        assert_outcome(first, "exited:0");
        for (int run = 0; run < FRESH_RUNS; run++) {
            struct machine *machine = fixture_boot(models[i], 0);
            struct observed again = {0};
            fixture_give(machine, &(struct trial){.job.arguments = COMMAND("/probe", "measure")});
            fixture_observe(machine, ENGINE_NO_LIMIT, &again);
            assert_string_equal(again.out.data, first->out.data);
            assert_same_run(&again, first);
            observed_free(&again);
            machine_destroy(machine);
        }
    }
}

static void sleeps_end_just_after_their_time(void **state UNUSED) {
    const struct time_model models[] = {{0}, STEPS};
    for (size_t i = 0; i < ARRAY_LENGTH(models); i++) {
        const struct observed *seen = measure(models[i], 0);
        assert_in_range(figure(seen, "long_overshoot_ns"), 0, MAX_OVERSHOOT_NS);
        assert_in_range(figure(seen, "least_overshoot_ns"), 0, MAX_OVERSHOOT_NS);
        assert_in_range(figure(seen, "most_overshoot_ns"), 0, MAX_OVERSHOOT_NS);
        assert_in_range(figure(seen, "tsc_per_ms"), NS_PER_MS, NS_PER_MS + MAX_OVERSHOOT_NS);
    }
}

static void each_shift_doubles_the_time_of_work(void **state UNUSED) {
    uint64_t plain = figure(measure((struct time_model){0}, 0), "work_ns");
    uint64_t fast = figure(measure((struct time_model){.shift = -2}, 0), "work_ns");
    uint64_t slow = figure(measure((struct time_model){.shift = 7}, 0), "work_ns");
    assert_in_range(4 * fast, plain - plain / 20, plain + plain / 20);
    /* A slow machine takes more ticks over the same work. */
    assert_in_range(slow, 120 * plain, 160 * plain);
}

static void the_seed_decides_every_random_number(void **state UNUSED) {
    const struct observed *seen = measure((struct time_model){0}, 1);
    uint64_t from_kernel = figure(seen, "getrandom");
    uint64_t from_cpu = figure(seen, "rdrand");
    seen = measure((struct time_model){0}, 2);
    assert_int_not_equal(figure(seen, "getrandom"), from_kernel);
    assert_int_not_equal(figure(seen, "rdrand"), from_cpu);
}

static void the_date_starts_at_the_epoch(void **state UNUSED) {
    static const uint64_t epochs[] = {1, FIXTURE_EPOCH, MACHINE_MAX_EPOCH};
    for (size_t i = 0; i < ARRAY_LENGTH(epochs); i++) {
        struct machine_job job = {.arguments = COMMAND("/probe", "measure"), .epoch = epochs[i]};
        assert_int_equal(figure(run_trial((struct trial){.job = job}), "date"), epochs[i]);
    }
}

static void a_long_sleep_is_jumped_over(void **state UNUSED) {
    const struct observed *seen = RUN("/probe", "nap", "600");
    assert_outcome(seen, "exited:0");
    assert_in_range(seen->result.virtual_ns, 600 * NS_PER_SECOND, 601 * NS_PER_SECOND);
    assert_in_range(seen->result.moment, 0, 100000000);
}

static void a_spinning_thread_is_preempted(void **state UNUSED) {
    assert_outcome(RUN("/probe", "spin_on_flag"), "exited:0");
}

static void under_steps_a_spinning_thread_is_reported(void **state UNUSED) {
    struct machine_job job = {.arguments = COMMAND("/probe", "spin_on_flag"),
                              .timeout_ns = 100 * NS_PER_MS};
    const struct observed *seen = run_trial((struct trial){.job = job, .model = STEPS});
    assert_outcome(seen, "timeout");
    assert_contains(seen->result.message, "without a system call");
    assert_contains(seen->events.data, "it is running");
}

static void only_real_models_are_accepted(void **state UNUSED) {
    static const char *const good[] = {"steps", "instructions:-2", "instructions:7"};
    static const char *const bad[] = {
        "",       "step", "instructions:8", "instructions:-3", "instructions:", "instructions:1x",
        "steps:0"};
    struct time_model model;
    struct error err;
    char text[TIME_MODEL_TEXT_SIZE];
    for (size_t i = 0; i < ARRAY_LENGTH(good); i++) {
        assert_ok(time_model_parse(&model, good[i], &err), &err);
        assert_string_equal(time_model_format(model, text), good[i]);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_fails(time_model_parse(&model, bad[i], &err), &err, "no time model");
}

static void a_deadline_falls_on_the_first_instruction_to_reach_it(void **state UNUSED) {
    for (int shift = TIME_MODEL_MIN_SHIFT; shift <= TIME_MODEL_MAX_SHIFT; shift++) {
        struct time_model model = {.shift = shift};
        for (uint64_t ns = 1; ns < 1000; ns++) {
            uint64_t instructions = time_model_instructions(model, ns);
            assert_true(time_model_elapsed(model, instructions, 0) >= ns);
            assert_true(time_model_elapsed(model, instructions - 1, 0) < ns);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fresh_runs_have_no_spread),
        cmocka_unit_test(sleeps_end_just_after_their_time),
        cmocka_unit_test(each_shift_doubles_the_time_of_work),
        cmocka_unit_test(the_seed_decides_every_random_number),
        cmocka_unit_test(the_date_starts_at_the_epoch),
        cmocka_unit_test(a_long_sleep_is_jumped_over),
        cmocka_unit_test(a_spinning_thread_is_preempted),
        cmocka_unit_test(under_steps_a_spinning_thread_is_reported),
        cmocka_unit_test(only_real_models_are_accepted),
        cmocka_unit_test(a_deadline_falls_on_the_first_instruction_to_reach_it),
    };
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
