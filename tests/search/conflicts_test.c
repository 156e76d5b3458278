#include "search/analysis/conflicts.h"
#include "tests/support/support.h"

enum { READ = ENGINE_ACCESS_READ, WRITE = ENGINE_ACCESS_WRITE };
enum { SWAP = READ | WRITE | ENGINE_ACCESS_ATOMIC };
enum { DATA = 0x1000, LOCK = 0x2000, END_WORD = 0x3000, MOST_FOUND = 64 };

/* Three threads: two children, both made by the first. A site's number is its access's position. */
struct scene {
    struct conflicts *conflicts;
    unsigned parent, a, b;
    uint64_t position;
    struct conflict found[MOST_FOUND];
    size_t count;
};

static void ignore_site(void *context UNUSED, uint32_t site UNUSED, unsigned traits UNUSED) {
}

static void note(void *context, const struct conflict *conflict) {
    struct scene *scene = context;
    assert_true(scene->count < MOST_FOUND);
    scene->found[scene->count++] = *conflict;
}

static uint64_t touch_bytes(struct scene *scene, unsigned lane, uint64_t address, unsigned size,
                            unsigned kinds) {
    struct location location = {address / SHADOW_LINE_BYTES, address, false};
    struct engine_access access = {address, 0, size, kinds, ++scene->position};
    conflicts_access(scene->conflicts, lane, access.position, &location, &access);
    return access.position;
}

static uint64_t touch(struct scene *scene, unsigned lane, uint64_t address, unsigned kinds) {
    return touch_bytes(scene, lane, address, sizeof(uint32_t), kinds);
}

static void begin(struct scene *scene) {
    *scene = (struct scene){
        .conflicts = conflicts_create((struct conflict_listener){ignore_site, note, scene})};
    scene->parent = conflicts_add_lane(scene->conflicts, CONFLICTS_LANES, 0);
    touch(scene, scene->parent, DATA, WRITE);
    scene->a = conflicts_add_lane(scene->conflicts, scene->parent, scene->position);
    scene->b = conflicts_add_lane(scene->conflicts, scene->parent, scene->position);
}

static bool has(const struct scene *scene, enum suspicion suspicion, uint64_t position) {
    for (size_t i = 0; i < scene->count; i++)
        if (scene->found[i].suspicion == suspicion && scene->found[i].position == position)
            return true;
    return false;
}

static void making_and_joining_threads_leave_no_conflict(void **state UNUSED) {
    struct scene scene;
    begin(&scene);
    touch(&scene, scene.a, DATA, WRITE);
    conflicts_end_lane(scene.conflicts, scene.a);
    conflicts_announce_end(scene.conflicts, scene.a,
                           &(struct location){END_WORD / SHADOW_LINE_BYTES, END_WORD, false});
    touch(&scene, scene.parent, END_WORD, READ);
    touch(&scene, scene.parent, DATA, READ);
    assert_int_equal(scene.count, 0);
    touch(&scene, scene.b, DATA, READ);
    assert_int_equal(scene.count, 1);
    conflicts_destroy(scene.conflicts);
}

static void an_unguarded_increment_is_held_before_its_store(void **state UNUSED) {
    struct scene scene;
    begin(&scene);
    touch(&scene, scene.a, DATA, READ);
    uint64_t store = touch(&scene, scene.a, DATA, WRITE);
    touch(&scene, scene.b, DATA, READ);
    assert_true(has(&scene, SUSPECT_LOST_UPDATE, store));
    conflicts_destroy(scene.conflicts);
}

static void an_update_in_two_sections_is_held_before_the_second(void **state UNUSED) {
    struct scene scene;
    begin(&scene);
    touch(&scene, scene.a, LOCK, SWAP);
    touch(&scene, scene.a, DATA, READ);
    touch(&scene, scene.a, LOCK, WRITE);
    uint64_t taking = touch(&scene, scene.a, LOCK, SWAP);
    uint64_t store = touch(&scene, scene.a, DATA, WRITE);
    touch(&scene, scene.a, LOCK, WRITE);
    touch(&scene, scene.b, LOCK, SWAP);
    touch(&scene, scene.b, DATA, READ);
    assert_true(has(&scene, SUSPECT_SPLIT_UPDATE, taking));
    assert_false(has(&scene, SUSPECT_LOST_UPDATE, store));
    conflicts_destroy(scene.conflicts);
}

static void two_accesses_conflict_if_they_overlap_and_one_writes(void **state UNUSED) {
    struct random random = random_seeded(1, 0);
    for (uint64_t i = 0; i < property_cases(300); i++) {
        struct scene scene;
        uint64_t first[2];
        unsigned size[2];
        unsigned kinds[2];
        begin(&scene);
        for (size_t j = 0; j < 2; j++) {
            first[j] = DATA + random_below(&random, 24);
            size[j] = 1U << random_below(&random, 5);
            kinds[j] = random_below(&random, 2) ? READ : WRITE;
            touch_bytes(&scene, j ? scene.b : scene.a, first[j], size[j], kinds[j]);
        }
        bool overlap = first[0] < first[1] + size[1] && first[1] < first[0] + size[0];
        assert_int_equal(scene.count > 0, overlap && ((kinds[0] | kinds[1]) & WRITE));
        conflicts_destroy(scene.conflicts);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(making_and_joining_threads_leave_no_conflict),
        cmocka_unit_test(an_unguarded_increment_is_held_before_its_store),
        cmocka_unit_test(an_update_in_two_sections_is_held_before_the_second),
        cmocka_unit_test(two_accesses_conflict_if_they_overlap_and_one_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
