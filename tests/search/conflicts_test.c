#include "search/analysis/conflicts.h"
#include "tests/support/support.h"

enum { READ = ENGINE_ACCESS_READ, WRITE = ENGINE_ACCESS_WRITE };
enum { SWAP = READ | WRITE | ENGINE_ACCESS_ATOMIC };
enum { DATA = 0x1000, LOCK = 0x2000, END_WORD = 0x3000, MOST_FOUND = 64 };

/* Three threads: two children, both made by the first. A site's number is its access's position. */
struct fixture {
    struct conflicts *conflicts;
    unsigned parent, a, b;
    uint64_t position;
    struct conflict found[MOST_FOUND];
    size_t count;
};

static void ignore_site(void *context UNUSED, uint32_t site UNUSED, unsigned traits UNUSED) {
}

static void note(void *context, const struct conflict *conflict) {
    struct fixture *fixture = context;
    assert_true(fixture->count < MOST_FOUND);
    fixture->found[fixture->count++] = *conflict;
}

static uint64_t access_bytes(struct fixture *fixture, unsigned slot, uint64_t address,
                             unsigned size, unsigned kinds) {
    struct access_location location = {address / SHADOW_LINE_BYTES, address, false};
    struct engine_access access = {address, 0, size, kinds, ++fixture->position};
    conflicts_access(fixture->conflicts, slot, access.position, &location, &access);
    return access.position;
}

static uint64_t access_word(struct fixture *fixture, unsigned slot, uint64_t address,
                            unsigned kinds) {
    return access_bytes(fixture, slot, address, sizeof(uint32_t), kinds);
}

static void begin(struct fixture *fixture) {
    *fixture = (struct fixture){
        .conflicts = conflicts_create((struct conflict_listener){ignore_site, note, fixture})};
    fixture->parent = conflicts_add_slot(fixture->conflicts, CONFLICTS_SLOTS, 0);
    access_word(fixture, fixture->parent, DATA, WRITE);
    fixture->a = conflicts_add_slot(fixture->conflicts, fixture->parent, fixture->position);
    fixture->b = conflicts_add_slot(fixture->conflicts, fixture->parent, fixture->position);
}

static bool has(const struct fixture *fixture, enum suspicion suspicion, uint64_t position) {
    for (size_t i = 0; i < fixture->count; i++)
        if (fixture->found[i].suspicion == suspicion && fixture->found[i].position == position)
            return true;
    return false;
}

static void making_and_joining_threads_leave_no_conflict(void **state UNUSED) {
    struct fixture fixture;
    begin(&fixture);
    access_word(&fixture, fixture.a, DATA, WRITE);
    conflicts_end_slot(fixture.conflicts, fixture.a);
    conflicts_set_join_address(
        fixture.conflicts, fixture.a,
        &(struct access_location){END_WORD / SHADOW_LINE_BYTES, END_WORD, false});
    access_word(&fixture, fixture.parent, END_WORD, READ);
    access_word(&fixture, fixture.parent, DATA, READ);
    assert_int_equal(fixture.count, 0);
    access_word(&fixture, fixture.b, DATA, READ);
    assert_int_equal(fixture.count, 1);
    conflicts_destroy(fixture.conflicts);
}

static void an_unguarded_increment_is_held_before_its_store(void **state UNUSED) {
    struct fixture fixture;
    begin(&fixture);
    access_word(&fixture, fixture.a, DATA, READ);
    uint64_t store = access_word(&fixture, fixture.a, DATA, WRITE);
    access_word(&fixture, fixture.b, DATA, READ);
    assert_true(has(&fixture, SUSPECT_LOST_UPDATE, store));
    conflicts_destroy(fixture.conflicts);
}

static void an_update_in_two_sections_is_held_before_the_second(void **state UNUSED) {
    struct fixture fixture;
    begin(&fixture);
    access_word(&fixture, fixture.a, LOCK, SWAP);
    access_word(&fixture, fixture.a, DATA, READ);
    access_word(&fixture, fixture.a, LOCK, WRITE);
    uint64_t taking = access_word(&fixture, fixture.a, LOCK, SWAP);
    uint64_t store = access_word(&fixture, fixture.a, DATA, WRITE);
    access_word(&fixture, fixture.a, LOCK, WRITE);
    access_word(&fixture, fixture.b, LOCK, SWAP);
    access_word(&fixture, fixture.b, DATA, READ);
    assert_true(has(&fixture, SUSPECT_SPLIT_UPDATE, taking));
    assert_false(has(&fixture, SUSPECT_LOST_UPDATE, store));
    conflicts_destroy(fixture.conflicts);
}

static void two_accesses_conflict_if_they_overlap_and_one_writes(void **state UNUSED) {
    struct random random = random_seeded(1, 0);
    for (uint64_t i = 0; i < property_cases(300); i++) {
        struct fixture fixture;
        uint64_t first[2];
        unsigned size[2];
        unsigned kinds[2];
        begin(&fixture);
        for (size_t j = 0; j < 2; j++) {
            first[j] = DATA + random_below(&random, 24);
            size[j] = 1U << random_below(&random, 5);
            kinds[j] = random_below(&random, 2) ? READ : WRITE;
            access_bytes(&fixture, j ? fixture.b : fixture.a, first[j], size[j], kinds[j]);
        }
        bool overlap = first[0] < first[1] + size[1] && first[1] < first[0] + size[0];
        assert_int_equal(fixture.count > 0, overlap && ((kinds[0] | kinds[1]) & WRITE));
        conflicts_destroy(fixture.conflicts);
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
