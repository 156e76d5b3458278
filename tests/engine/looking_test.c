/* Breakpoints, watches and the access log, on random programs. */
#include "engine/accesses.h"
#include "engine/probes.h"
#include "tests/engine/program.h"
#include "tests/engine/rig.h"
#include "tests/support/support.h"

enum { BREAKPOINTS = 3, WATCH_BYTES = 200 };

/* Each is a list of 64-bit words. */
struct observations {
    struct buffer breakpoints, watches, accesses;
};

static void observations_free(struct observations *seen) {
    buffer_free(&seen->breakpoints);
    buffer_free(&seen->watches);
    buffer_free(&seen->accesses);
}

static void note(struct buffer *list, uint64_t word) {
    buffer_append(list, &word, sizeof word);
}

static void note_accesses(void *seen, const struct engine_access *accesses, size_t count) {
    buffer_append(&((struct observations *)seen)->accesses, accesses, count * sizeof *accesses);
}

static void assert_same(const struct buffer *a, const struct buffer *b) {
    assert_int_equal(a->size, b->size);
    assert_memory_equal(a->data ? a->data : (uint8_t *)"", b->data ? b->data : (uint8_t *)"",
                        a->size);
}

/* Runs to a handler's HLT. With `path`, it goes one instruction at a time and notes each rip. */
static struct cpu finish(struct engine *engine, const struct scene *scene, struct buffer *path,
                         struct observations *seen) {
    board_load(engine, scene);
    for (struct engine_exit exit = {0}; exit.stop != ENGINE_STOP_HALT;) {
        if (path)
            note(path, board_save(engine).rip);
        exit = board_run(engine, engine_counts(engine).instructions + (path ? 1 : WHOLE_RUN));
        if (exit.stop == ENGINE_STOP_BREAKPOINT)
            note(&seen->breakpoints, board_save(engine).rip);
        if (exit.stop == ENGINE_STOP_WATCH) {
            struct engine_watch_hit hit = engine_watch_hit(engine);
            note(&seen->watches, hit.rip);
            note(&seen->watches, hit.address);
        }
    }
    return board_save(engine);
}

/* Every logged access to the watched bytes must be a hit too, in the same order. */
static size_t count_logged_hits(const struct observations *seen, const struct engine_watch *watch) {
    const struct engine_access *accesses = (const struct engine_access *)seen->accesses.data;
    const uint64_t *hits = (const uint64_t *)seen->watches.data;
    size_t next = 0;
    size_t found = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&seen->accesses, *accesses); i++) {
        if (accesses[i].address - watch->address >= watch->size - 64 ||
            accesses[i].address - watch->address < 64 || !(accesses[i].kinds & watch->kinds))
            continue;
        while (next < BUFFER_COUNT(&seen->watches, *hits) && hits[next] != accesses[i].rip)
            next += 2;
        found++;
        next += 2;
        assert_true(next <= BUFFER_COUNT(&seen->watches, *hits));
    }
    return found;
}

static void probes_see_the_same_in_every_mode_and_change_nothing(void **state) {
    static struct program program;
    struct rig *rig = *state;
    board_keep_signal_handlers();
    struct random data = random_seeded(0, 1);
    rig->scene.cpu = board_cpu(true);
    scene_fill(&data, rig->scene.data, DATA_BYTES);
    size_t logged_hits = 0;
    for (uint64_t number = 0; number < property_cases(400); number++) {
        struct random random = random_seeded(number, 0);
        program_write(&program, &rig->scene, &random);
        struct engine_watch watch = {program.window + DATA + random_below(&random, WRITABLE_BYTES),
                                     WATCH_BYTES + random_below(&random, PAGE_BYTES),
                                     1 + random_below(&random, 3), true};

        AUTO_BUFFER struct buffer path = {0};
        CLEANUP(observations_free) struct observations stepped = {0};
        engine_set_breakpoints(rig->plain, NULL, 0);
        engine_set_watches(rig->plain, NULL, 0);
        engine_observe(rig->plain, (struct engine_observer){0});
        struct cpu unseen = finish(rig->plain, &rig->scene, NULL, NULL);
        engine_set_watches(rig->plain, &watch, 1);
        engine_observe(rig->plain, (struct engine_observer){note_accesses, NULL, &stepped});
        finish(rig->plain, &rig->scene, &path, &stepped);
        logged_hits += count_logged_hits(&stepped, &watch);

        const uint64_t *rips = (const uint64_t *)path.data;
        size_t length = BUFFER_COUNT(&path, *rips);
        uint64_t chosen[BREAKPOINTS];
        for (size_t i = 0; i < BREAKPOINTS; i++)
            chosen[i] = rips[random_below(&random, length)];
        for (size_t i = 0; i < length; i++)
            if (rips[i] == chosen[0] || rips[i] == chosen[1] || rips[i] == chosen[2])
                note(&stepped.breakpoints, rips[i]);

        for (int round = 0; round < 4; round++) {
            struct engine *engine = round & 1 ? rig->stressed : rig->plain;
            bool logs = round & 2;
            CLEANUP(observations_free) struct observations seen = {0};
            engine_set_breakpoints(engine, chosen, BREAKPOINTS);
            engine_set_watches(engine, &watch, 1);
            engine_observe(engine,
                           (struct engine_observer){logs ? note_accesses : NULL, NULL, &seen});
            struct cpu probed = finish(engine, &rig->scene, NULL, &seen);
            assert_true(cpus_agree(&unseen, &probed, &rig->report));
            assert_same(&stepped.breakpoints, &seen.breakpoints);
            assert_same(&stepped.watches, &seen.watches);
            if (logs)
                assert_same(&stepped.accesses, &seen.accesses);
        }
    }
    assert_true(logged_hits > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(probes_see_the_same_in_every_mode_and_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
