/* Holds land where they are told to, end when they should, and replay. */
#include "tests/machine/fixture.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#define BOUND DECISION_DEFAULT_MAX_NS

static const struct time_model both_models[] = {{TIME_MODEL_INSTRUCTIONS, 0},
                                                {TIME_MODEL_STEPS, 0}};

static struct trial with_holds(const char *const *command, const struct decision *decisions,
                               size_t count) {
    return (struct trial){.job.arguments = command,
                          .schedule = {.decisions = decisions, .decision_count = count}};
}

/* How long the first hold of a run lasted. */
static uint64_t held_ns(const struct observed *seen) {
    assert_outcome(seen, "exited:0");
    assert_contains(seen->events.data, " release 0 ");
    return strtoull(strstr((const char *)seen->events.data, " release 0 ") + strlen(" release 0 "),
                    NULL, 10);
}

/* Finds a thread's longest segment, or the first that ends in `system_call`. */
static struct machine_segment find_segment(struct trial trial, const char *path, int system_call) {
    struct machine *machine = fixture_ready(trial.model);
    struct observed seen = {0};
    trial.schedule = (struct machine_schedule){.profile = true};
    fixture_give(machine, &trial);
    fixture_observe(machine, ENGINE_NO_LIMIT, &seen);
    observed_free(&seen);

    struct machine_profile profile = machine_profile(machine);
    struct machine_segment best = {0};
    for (size_t i = 0; i < profile.segment_count; i++) {
        struct machine_segment segment = profile.segments[i];
        if (strcmp(profile.threads[segment.thread].path, path) != 0)
            continue;
        if (segment.system_call == system_call)
            return segment;
        if (segment.instructions > best.instructions)
            best = segment;
    }
    assert_true(system_call < 0 && best.instructions > 0);
    return best;
}

static void a_hold_lands_between_two_instructions(void **state UNUSED) {
    struct decision hold = {.thread = "1.1", .max_ns = BOUND};
    struct trial trial = with_holds(COMMAND("/probe", "lose_updates"), &hold, 1);
    struct machine_segment loop = find_segment(trial, "1.1", -1);
    hold.count = loop.count;

    /* Of a turn of the loop, only the places between its load and its store lose updates. */
    int lost = 0;
    enum { PLACES = 10 };
    for (int i = 0; i < PLACES; i++) {
        hold.instructions = loop.instructions / 2 + i;
        const struct observed *seen = run_trial(trial);
        assert_contains(seen->events.data, " /probe+0x");
        lost += strcmp((const char *)seen->out.data, "2000") != 0;
    }
    assert_in_range(lost, 1, PLACES - 1);
}

static void the_profile_gives_the_places_that_exist(void **state UNUSED) {
    struct decision hold = {.thread = "1.2", .max_ns = BOUND};
    struct trial trial = with_holds(COMMAND("/probe", "two_speakers"), &hold, 1);
    struct machine_segment segment = find_segment(trial, "1.2", SYS_write);
    assert_in_range(segment.others_alive, 1, 2);
    hold.count = segment.count;

    AUTO_FREE char *at_start = memory_format("102 hold 0 %lu 0 ", segment.rip);
    assert_contains(run_trial(trial)->events.data, at_start);
    hold.instructions = segment.instructions - 1;
    assert_contains(run_trial(trial)->events.data, "102 hold 0 ");
    hold.instructions = segment.instructions;
    assert_null(strstr((const char *)run_trial(trial)->events.data, " hold "));
}

static void profiles_and_unreached_decisions_change_nothing(void **state UNUSED) {
    const struct decision unreached[] = {
        {.thread = "1.9", .max_ns = BOUND},
        {.thread = "1", .count = 100000, .max_ns = BOUND},
        {.thread = "1.1", .instructions = 100000, .max_ns = BOUND},
    };
    struct trial trial = with_holds(COMMAND("/probe", "two_speakers"), NULL, 0);
    struct observed plain = *run_trial(trial);
    trial.schedule = (struct machine_schedule){
        .decisions = unreached, .decision_count = ARRAY_LENGTH(unreached), .profile = true};
    assert_same_run(run_trial(trial), &plain);
}

static void the_oldest_hold_is_released_first(void **state UNUSED) {
    for (size_t i = 0; i < ARRAY_LENGTH(both_models); i++) {
        /* The first child is held at its start until the second has spoken and is held too. */
        struct decision holds[] = {{.thread = "1.1", .min_ns = NS_PER_MS, .max_ns = BOUND},
                                   {.thread = "1.2", .max_ns = BOUND},
                                   {.thread = "1.1", .instructions = 1, .max_ns = BOUND}};
        struct trial trial = with_holds(COMMAND("/probe", "two_speakers"), holds, 3);
        trial.model = both_models[i];
        holds[1].count = find_segment(trial, "1.2", SYS_write).count + 1;
        holds[2].count = find_segment(trial, "1.1", SYS_write).count + 1;
        holds[1].min_ns = holds[2].min_ns = 10 * NS_PER_MS;
        assert_string_equal(run_trial(trial)->out.data, "baBA");
    }
}

static void a_sleeper_gets_its_turn_only_within_the_least_time(void **state UNUSED) {
    struct decision hold = {.thread = "1.1", .max_ns = BOUND};
    struct trial trial = with_holds(COMMAND("/probe", "two_speakers", "5"), &hold, 1);
    assert_string_equal(run_trial(trial)->out.data, "aAbB");
    hold.min_ns = 10 * NS_PER_MS;
    assert_string_equal(run_trial(trial)->out.data, "bBaA");
}

static void a_long_hold_is_no_deadlock(void **state UNUSED) {
    const uint64_t length = 100 * NS_PER_SECOND;
    struct decision hold = {.thread = "1.1", .min_ns = length, .max_ns = length};
    const struct observed *seen =
        run_trial(with_holds(COMMAND("/probe", "two_speakers"), &hold, 1));
    assert_in_range(held_ns(seen), length, length + NS_PER_MS);
}

static void a_spinner_cannot_starve_a_held_thread(void **state UNUSED) {
    const uint64_t bound = 10 * NS_PER_MS;
    struct decision hold = {.thread = "1.1", .max_ns = bound};
    struct trial trial = with_holds(COMMAND("/probe", "yield_until_counted"), &hold, 1);
    for (size_t i = 0; i < ARRAY_LENGTH(both_models); i++) {
        trial.model = both_models[i];
        assert_in_range(held_ns(run_trial(trial)), bound, bound + NS_PER_MS);
    }
}

static void a_held_thread_dies_with_its_process(void **state UNUSED) {
    struct decision hold = {.thread = "1.1", .min_ns = NS_PER_SECOND, .max_ns = NS_PER_SECOND};
    const struct observed *seen =
        run_trial(with_holds(COMMAND("/probe", "leave_a_counter"), &hold, 1));
    assert_outcome(seen, "exited:0");
    assert_string_equal(seen->out.data, "0");
    assert_in_range(seen->result.virtual_ns, 0, hold.min_ns / 10);
}

static void a_seeded_schedule_replays_from_its_decisions(void **state UNUSED) {
    const char *const *command =
        COMMAND("sh", "-c", "/probe two_speakers | cat; /probe lose_updates");
    size_t total = 0;
    for (uint64_t seed = 1; seed <= property_cases(16); seed++) {
        struct trial trial = {.job.arguments = command, .model = both_models[seed % 2]};
        trial.schedule.seed = seed;
        struct machine *machine = fixture_ready(trial.model);
        struct observed drawn = {0};
        fixture_give(machine, &trial);
        fixture_observe(machine, ENGINE_NO_LIMIT, &drawn);
        assert_outcome(&drawn, "exited:0");

        struct machine_schedule listed = {0};
        listed.decisions = machine_decisions(machine, &listed.decision_count);
        total += listed.decision_count;
        struct error err;
        assert_ok(machine_set_schedule(machine, &listed, &err), &err);
        struct observed replayed = {0};
        fixture_observe(fixture_ready(trial.model), ENGINE_NO_LIMIT, &replayed);
        assert_same_run(&replayed, &drawn);
        observed_free(&drawn);
        observed_free(&replayed);
    }
    assert_true(total >= 16);
}

static void a_malformed_decision_is_refused(void **state UNUSED) {
    static const char *const paths[] = {"", "0", "1.", ".1", "1..2", "1.02", "1.x", "1.4294967296"};
    struct machine *machine = fixture_ready(both_models[0]);
    struct decision hold = {0};
    struct machine_schedule schedule = {.decisions = &hold, .decision_count = 1};
    struct error err;
    for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
        hold.thread = paths[i];
        assert_fails(machine_set_schedule(machine, &schedule, &err), &err, "path");
    }
    hold = (struct decision){.thread = "1", .min_ns = 1};
    assert_fails(machine_set_schedule(machine, &schedule, &err), &err, "greater than its max_ns");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hold_lands_between_two_instructions),
        cmocka_unit_test(the_profile_gives_the_places_that_exist),
        cmocka_unit_test(profiles_and_unreached_decisions_change_nothing),
        cmocka_unit_test(the_oldest_hold_is_released_first),
        cmocka_unit_test(a_sleeper_gets_its_turn_only_within_the_least_time),
        cmocka_unit_test(a_long_hold_is_no_deadlock),
        cmocka_unit_test(a_spinner_cannot_starve_a_held_thread),
        cmocka_unit_test(a_held_thread_dies_with_its_process),
        cmocka_unit_test(a_seeded_schedule_replays_from_its_decisions),
        cmocka_unit_test(a_malformed_decision_is_refused),
    };
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
