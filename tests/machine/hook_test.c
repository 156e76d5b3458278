/* Holds at addresses: chosen by a scheduler hook as the run goes, and repeated from its decisions.
 */
#include "base/random.h"
#include "base/u64_map.h"
#include "tests/machine/fixture.h"

#include <string.h>

enum { MAX_SITES = 4096, HOLD_ONE_IN = 12 };

/* Every instruction at which a thread other than the first touched memory or made a call. */
struct sites {
    struct u64_map seen;
    uint64_t addresses[MAX_SITES];
    size_t count;
};

static void add_site(struct sites *sites, uint64_t address) {
    if (sites->count < MAX_SITES && (*u64_map_at(&sites->seen, address))++ == 0)
        sites->addresses[sites->count++] = address;
}

static void ignore_change(void *context UNUSED, enum thread_change change UNUSED,
                          const struct followed_thread *thread UNUSED) {
}

static bool is_later_thread(void *context UNUSED, uint32_t number) {
    return number > 1;
}

static void note_accesses(void *sites, const struct engine *engine UNUSED,
                          const struct followed_thread *thread UNUSED,
                          const struct engine_access *accesses, size_t count) {
    for (size_t i = 0; i < count; i++)
        add_site(sites, accesses[i].rip);
}

static void note_call(void *sites, const struct engine *engine UNUSED,
                      const struct followed_thread *thread UNUSED,
                      const struct engine_registers *registers) {
    add_site(sites, registers->rip);
}

static bool hold_by_chance(void *random, struct engine *engine UNUSED,
                           const struct followed_thread *thread UNUSED, size_t site UNUSED,
                           struct decision *hold) {
    hold->min_ns = random_below(random, 4) ? 0 : random_below(random, NS_PER_MS);
    hold->max_ns = hold->min_ns + random_below(random, NS_PER_MS);
    return random_below(random, HOLD_ONE_IN) == 0;
}

static size_t choose_by_chance(void *random, const uint32_t *numbers UNUSED, size_t count) {
    return random_below(random, count);
}

static void find_sites(struct sites *out, const char *const *command) {
    struct machine_observer observer = {ignore_change, is_later_thread, note_accesses, note_call,
                                        .context = out};
    struct observed plain = *run_trial((struct trial){.job.arguments = command});
    assert_same_run(
        run_trial((struct trial){.job.arguments = command, .schedule.observers = {&observer}}),
        &plain);
    u64_map_free(&out->seen);
}

static void a_hooked_run_replays_from_its_decisions(void **state UNUSED) {
    const char *const *commands[] = {COMMAND("/probe", "lose_updates"),
                                     COMMAND("/probe", "yield_until_counted"),
                                     COMMAND("/probe", "two_speakers", "1")};
    struct time_model model = {0};
    struct machine *stressed = fixture_boot(model, 1);
    AUTO_BUFFER struct buffer ready = {0};
    machine_save(stressed, &ready);
    size_t total = 0;
    for (uint64_t seed = 0; seed < property_cases(6); seed++) {
        static struct sites sites;
        sites = (struct sites){0};
        struct trial trial = {.job.arguments = commands[seed % ARRAY_LENGTH(commands)]};
        find_sites(&sites, trial.job.arguments);
        struct random random = random_seeded(seed, 0);
        struct scheduler_hook hook = {sites.addresses, sites.count,      ignore_change,
                                      hold_by_chance,  choose_by_chance, &random};
        struct machine *machine = fixture_ready(model);
        struct observed hook_holds = {0};
        trial.schedule.hook = &hook;
        fixture_give(machine, &trial);
        fixture_observe(machine, ENGINE_NO_LIMIT, &hook_holds);
        assert_outcome(&hook_holds, "exited:0");

        trial.schedule = (struct machine_schedule){0};
        trial.schedule.decisions = machine_decisions(machine, &trial.schedule.decision_count);
        total += trial.schedule.decision_count;
        struct error err;
        struct observed replayed = {0};
        assert_ok(machine_load(stressed, (struct machine_bytes){ready.data, ready.size}, &err),
                  &err);
        fixture_give(stressed, &trial);
        fixture_observe(stressed, ENGINE_NO_LIMIT, &replayed);
        assert_same_run(&replayed, &hook_holds);
        observed_free(&hook_holds);
        observed_free(&replayed);
    }
    machine_destroy(stressed);
    assert_true(total >= 100);
}

static void threads_that_only_yield_count_as_blocked(void **state UNUSED) {
    static struct sites sites;
    struct trial trial = {.job.arguments = COMMAND("/probe", "yield_until_counted")};
    find_sites(&sites, trial.job.arguments);
    struct decision hold = {
        .thread = "1.1", .place = DECISION_AT_ADDRESS, .count = 1, .max_ns = NS_PER_SECOND};
    trial.schedule = (struct machine_schedule){.decisions = &hold, .decision_count = 1};
    size_t held = 0;
    for (size_t i = 0; i < sites.count; i++) {
        hold.address = sites.addresses[i];
        const struct observed *seen = run_trial(trial);
        held += strstr((const char *)seen->events.data, " release 0 ") != NULL;
        assert_in_range(seen->result.virtual_ns, 0, hold.max_ns / 10);
    }
    assert_true(held > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hooked_run_replays_from_its_decisions),
        cmocka_unit_test(threads_that_only_yield_count_as_blocked),
    };
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
