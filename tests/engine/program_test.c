/* Random programs, against the real CPU. */
#include "tests/engine/program.h"
#include "tests/engine/rig.h"
#include "tests/support/support.h"

static bool agrees_with_native(struct rig *rig, const struct program *program) {
    native_run(&rig->scene, &rig->native);
    /* The model looks at the page before the alignment, and before a pending x87 exception. */
    if (rig->model.vector == VECTOR_PAGE_FAULT &&
        (rig->native.vector == VECTOR_PROTECTION || rig->native.vector == VECTOR_X87)) {
        rig->native.vector = VECTOR_PAGE_FAULT;
        rig->native.error_code = rig->model.error_code;
        rig->native.cpu.cr2 = rig->model.cpu.cr2;
    }
    if (rig->native.vector == VECTOR_PAGE_FAULT &&
        scene_stores_mmx(&rig->scene, rig->native.cpu.rip))
        rig->native.cpu.x87 = rig->model.cpu.x87;
    size_t offset = (uint32_t)rig->native.cpu.rip - WINDOW_LOW - CODE;
    assert_in_range(offset, 0, CODE_BYTES - 1);
    return rig_agrees_with_native(rig, 0, program->undefined_at[offset] & FLAGS_STATUS);
}

static void programs_match_the_real_cpu(void **state UNUSED) {
    static struct program program;
    struct rig *rig = rig_open();
    struct random data = random_seeded(0, 1);
    rig->scene.cpu = board_cpu(true);
    scene_fill(&data, rig->scene.data, DATA_BYTES);
    uint64_t cases = property_cases(4000), instructions = 0, endings[256] = {0};
    for (uint64_t number = 0; number < cases; number++) {
        struct random random = random_seeded(number, 0);
        program_write(&program, &rig->scene, &random);
        if (!rig_run_model(rig, true) || !agrees_with_native(rig, &program))
            rig_fail(rig, number);
        instructions += rig->model.cpu.counts.instructions;
        endings[rig->model.vector]++;
    }
    printf("# %lu instructions in %lu programs, of which %lu ran to their end\n", instructions,
           cases, endings[VECTOR_BREAKPOINT]);
    rig_close(rig);
    assert_true(endings[VECTOR_BREAKPOINT] > cases / 2);
    assert_true(endings[VECTOR_PAGE_FAULT] && endings[VECTOR_PROTECTION] && endings[VECTOR_X87] &&
                endings[VECTOR_SIMD]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(programs_match_the_real_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
