#include "run/bisect.h"
#include "tests/run/spec_fixture.h"

static struct error err;

/* A fork point alters the machine as it leaves one instruction, like a fault in the translator. */
static void two_executions_part_at_the_very_instruction(void **state UNUSED) {
    AUTO_STORE struct store *store = NULL;
    assert_ok(store_open(&store, "home", STORE_WRITE, &err), &err);
    struct stop stop = STOP_INIT;
    struct run_context context = {.store = store, .stop = &stop};
    AUTO_SPEC struct run_spec plain;
    fixture_spec(&plain, store, COMMAND("ls"));
    AUTO_RUNNER struct runner *one = NULL;
    AUTO_RUNNER struct runner *other = NULL;
    assert_ok(runner_create(&one, &context, &plain, &err) &&
                  runner_create(&other, &context, &plain, &err),
              &err);

    enum { LIMIT = 900000 };
    static const uint64_t moments[] = {0, 1, 654321, LIMIT - 1, LIMIT};
    for (size_t i = 0; i < ARRAY_LENGTH(moments); i++) {
        AUTO_SPEC struct run_spec altered;
        spec_copy(&altered, &plain);
        forks_add(&altered.forks, &(struct fork_point){.moment = moments[i], .has_seed = true});
        uint64_t first = 0;
        assert_ok(runner_rewind(one, &(struct run_request){.spec = &plain}, &err) &&
                      runner_rewind(other, &(struct run_request){.spec = &altered}, &err) &&
                      bisect_pair((struct bisect_side[]){{one, &plain}, {other, &altered}}, LIMIT,
                                  &first, &err),
                  &err);
        assert_int_equal(first, moments[i] < LIMIT ? moments[i] + 1 : 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {SCRATCH_TEST(two_executions_part_at_the_very_instruction)};
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
