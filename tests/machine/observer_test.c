/* Several observers of one run: each sees what it would see alone, and the guest sees none. */
#include "base/u64_map.h"
#include "tests/machine/fixture.h"

struct seen {
    uint64_t count, hash;
};

struct log {
    uint32_t only_thread; /* whose accesses it wants */
    struct seen changes, accesses, calls;
};

static void note(struct seen *seen, uint32_t thread, uint64_t value) {
    seen->count++;
    seen->hash = hash_number(hash_number(seen->hash, thread), value);
}

static void note_change(void *context, enum thread_change change,
                        const struct followed_thread *thread) {
    note(&((struct log *)context)->changes, thread->number, change);
}

static bool is_chosen(void *context, uint32_t number) {
    return number == ((struct log *)context)->only_thread;
}

static void note_accesses(void *context, const struct engine *engine UNUSED,
                          const struct followed_thread *thread,
                          const struct engine_access *accesses, size_t count) {
    for (size_t i = 0; i < count; i++)
        note(&((struct log *)context)->accesses, thread->number,
             hash_number(accesses[i].address, accesses[i].position));
}

static void note_call(void *context, const struct engine *engine UNUSED,
                      const struct followed_thread *thread,
                      const struct engine_registers *registers) {
    note(&((struct log *)context)->calls, thread->number, registers->rip);
}

enum { FIRST_THREAD, SECOND_THREAD, ALL_ACCESSES, CALLS_ONLY, KINDS };

static struct machine_observer make_observer(size_t kind, struct log *log) {
    *log = (struct log){.only_thread = kind + 1};
    if (kind == ALL_ACCESSES)
        return (struct machine_observer){.accesses = note_accesses, .context = log};
    if (kind == CALLS_ONLY)
        return (struct machine_observer){.system_call = note_call, .context = log};
    return (struct machine_observer){note_change, is_chosen, note_accesses, note_call,
                                     .context = log};
}

static void assert_same_log(const struct log *a, const struct log *b) {
    assert_memory_equal(&a->changes, &b->changes, sizeof a->changes);
    assert_memory_equal(&a->accesses, &b->accesses, sizeof a->accesses);
    assert_memory_equal(&a->calls, &b->calls, sizeof a->calls);
}

static void each_observer_sees_what_it_would_alone(void **state UNUSED) {
    struct trial trial = {.job.arguments = COMMAND("/probe", "lose_updates")};
    struct observed plain = *run_trial(trial);
    struct log together[KINDS];
    struct machine_observer observers[KINDS];
    for (size_t kind = 0; kind < KINDS; kind++) {
        observers[kind] = make_observer(kind, &together[kind]);
        trial.schedule.observers[2 * kind] = &observers[kind]; /* with gaps between them */
    }
    assert_same_run(run_trial(trial), &plain);

    for (size_t kind = 0; kind < KINDS; kind++) {
        struct log alone;
        struct machine_observer observer = make_observer(kind, &alone);
        trial.schedule = (struct machine_schedule){.observers = {&observer}};
        assert_same_run(run_trial(trial), &plain);
        assert_same_log(&together[kind], &alone);
        assert_int_equal(alone.accesses.count > 0, kind != CALLS_ONLY);
        assert_int_equal(alone.calls.count > 0, kind != ALL_ACCESSES);
    }
    assert_true(together[ALL_ACCESSES].accesses.count >
                together[FIRST_THREAD].accesses.count + together[SECOND_THREAD].accesses.count);
}

static void none_is_called_under_the_time_model_steps(void **state UNUSED) {
    struct log log;
    struct machine_observer observer = make_observer(FIRST_THREAD, &log);
    assert_outcome(run_trial((struct trial){.job.arguments = COMMAND("true"),
                                            .schedule.observers = {&observer},
                                            .model = STEPS}),
                   "exited:0");
    assert_same_log(&log, &(struct log){0});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_observer_sees_what_it_would_alone),
        cmocka_unit_test(none_is_called_under_the_time_model_steps),
    };
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
