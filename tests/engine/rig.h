/* Runs one scene in every way that the engine has, and natively, and compares the endings. */
#pragma once

#include "tests/engine/board.h"
#include "tests/engine/native.h"

struct rig {
    struct engine *plain, *stressed;
    struct scene scene;
    /* If set, each run starts from fresh tables, which this may change. */
    void (*prepare)(struct engine *engine);
    struct ending model, native, other;
    struct buffer report;
    unsigned failures;
};

/* The caller releases it with rig_close(), which fails the test if any comparison has failed. */
struct rig *rig_open(void);
struct rig *rig_open_as(enum cpu_model model);
void rig_close(struct rig *rig);

/* Sets rig->model. `again` adds a run that finds its translations and TLB entries ready, and is
 * for scenes that change nothing but what ring 3 can. */
bool rig_run_model(struct rig *rig, bool again);

/* Starts a scene of ASSEMBLY(name, ...) at the start of the code, with data that are all 0. */
#define RIG_STAGE(rig, name, user) rig_stage(rig, name, name##_end, user)
struct cpu *rig_stage(struct rig *rig, const uint8_t *code, const uint8_t *end, bool user);

/* Runs it in every mode, demands that it ends with `vector`, and returns how. */
const struct cpu *rig_expect(struct rig *rig, unsigned vector);

/* A cmocka test whose state is an open rig. */
#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)
int rig_set_up(void **state);
int rig_tear_down(void **state);

/* Compares rig->native with rig->model, which must have 0 in the flags that are `undefined`, and
 * in those that are dead where it ended. */
bool rig_agrees_with_native(struct rig *rig, uint16_t undefined, uint16_t maybe_undefined);

/* Prints the report and the scene's code, unless many have been printed already. */
void rig_fail(struct rig *rig, uint64_t number);
