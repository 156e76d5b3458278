#include "tests/engine/rig.h"

#include "tests/support/support.h"

#include <stdlib.h>

enum { MAX_PRINTED = 40, LONG_SLICE = 71 /* a block or two, and then steps */ };

struct rig *rig_open(void) {
    return rig_open_as(CPU_MODEL_SOFT);
}

struct rig *rig_open_as(enum cpu_model model) {
    struct rig *rig = memory_new(1, sizeof *rig);
    rig->plain = board_open_as(model, 0);
    rig->stressed = board_open_as(model, 1);
    native_prepare();
    return rig;
}

void rig_close(struct rig *rig) {
    unsigned failures = rig->failures;
    engine_destroy(rig->plain);
    engine_destroy(rig->stressed);
    buffer_free(&rig->report);
    free(rig);
    assert_int_equal(failures, 0);
}

int rig_set_up(void **state) {
    *state = rig_open();
    return 0;
}

int rig_tear_down(void **state) {
    rig_close(*state);
    return 0;
}

static void load(struct rig *rig, struct engine *engine) {
    if (rig->prepare) {
        board_reset(engine);
        rig->prepare(engine);
    }
    board_load(engine, &rig->scene);
}

static bool repeats(struct rig *rig, struct engine *engine, uint64_t slice, const char *how) {
    board_finish(engine, slice, &rig->other);
    if (endings_agree(&rig->model, &rig->other, &rig->report))
        return true;
    buffer_format(&rig->report, "when %s\n", how);
    return false;
}

bool rig_run_model(struct rig *rig, bool again) {
    load(rig, rig->plain);
    board_finish(rig->plain, WHOLE_RUN, &rig->model);
    if (again) {
        board_relaunch(rig->plain, &rig->scene);
        if (!repeats(rig, rig->plain, WHOLE_RUN, "run again"))
            return false;
    }
    load(rig, rig->plain);
    if (!repeats(rig, rig->plain, 1, "single-stepped"))
        return false;
    if (rig->model.cpu.counts.instructions > LONG_SLICE) {
        load(rig, rig->plain);
        if (!repeats(rig, rig->plain, LONG_SLICE, "stopped now and then"))
            return false;
    }
    load(rig, rig->stressed);
    return repeats(rig, rig->stressed, WHOLE_RUN, "stressed");
}

struct cpu *rig_stage(struct rig *rig, const uint8_t *code, const uint8_t *end, bool user) {
    board_keep_signal_handlers();
    native_prepare();
    rig->scene = (struct scene){.cpu = board_cpu(user)};
    memset(rig->scene.code, INT3, CODE_BYTES);
    memcpy(rig->scene.code, code, (size_t)(end - code));
    return &rig->scene.cpu;
}

const struct cpu *rig_expect(struct rig *rig, unsigned vector) {
    if (!rig_run_model(rig, false)) {
        rig_fail(rig, 0);
        fail();
    }
    assert_int_equal(rig->model.vector, vector);
    return &rig->model.cpu;
}

static uint16_t dead_flags(const struct scene *scene, const struct ending *ending) {
    static struct liveness liveness;
    static struct decoder decoder;
    uint64_t offset = (ending->cpu.rip & ~(WINDOW_HIGH - WINDOW_LOW)) - WINDOW_LOW - CODE;
    if (ending->vector == VECTOR_BREAKPOINT || offset >= CODE_BYTES)
        return 0;
    return FLAGS_STATUS &
           ~liveness_at(&liveness, &decoder, scene->code + page_of(offset), offset, NULL);
}

bool rig_agrees_with_native(struct rig *rig, uint16_t undefined, uint16_t maybe_undefined) {
    struct ending *native = &rig->native;
    const struct ending *model = &rig->model;
    cpu_set_flags(&native->cpu, cpu_flags(&model->cpu), maybe_undefined);
    cpu_set_flags(&native->cpu, 0, undefined | dead_flags(&rig->scene, native));
    native->cpu.counts = model->cpu.counts;
    if (native->vector == VECTOR_PAGE_FAULT) {
        native->error_code |= model->error_code & ~ERROR_WRITE;
        /* Hosts differ in which byte of the page they name. */
        if (page_of(native->cpu.cr2) == page_of(model->cpu.cr2))
            native->cpu.cr2 = model->cpu.cr2;
    }
    if (endings_agree(native, model, &rig->report))
        return true;
    buffer_format(&rig->report, "against the real CPU, at exception %u\n", native->vector);
    return false;
}

void rig_fail(struct rig *rig, uint64_t number) {
    scene_disassemble(&rig->scene, rig->scene.cpu.rip, &rig->report);
    if (rig->failures++ < MAX_PRINTED)
        fprintf(stderr, "\ncase %lu\n%s", number, (const char *)rig->report.data);
    buffer_truncate(&rig->report, 0);
}
