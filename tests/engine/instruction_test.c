/* Every form of instruction that the model has, alone, against the real CPU. */
#include "tests/engine/rig.h"
#include "tests/engine/single_instruction.h"
#include "tests/support/support.h"

#include <math.h>

enum { ATTEMPTS_TO_COMPLETE = 400, OPCODE_PREFETCH = 0x0d, OPCODE_MOVS = 0xa4, OPCODE_CMPS = 0xa6 };

/* Those that would harm this process or tell about the host, and those whose answers the model
 * pins in its own way. They are still compared between the engine's modes. */
static bool runs_natively(const struct pattern *pattern, const struct scene *scene,
                          const struct single_instruction *single) {
    const struct decoded *decoded = &single->decoded;
    const struct form *form = &pattern->form;
    if (!native_has(form))
        return false;
    if (form->extension == CPU_SHA && pattern->memory) /* AMD's CPUs ask for no alignment */
        return single->address % form->memory_size == 0;
    /* AMD's CPUs refuse PREFETCH of a register, and take PAUSE with REX.B for XCHG. */
    if (form->kind == KIND_NOP && !pattern->memory)
        return form->mnemonic == ZYDIS_MNEMONIC_PAUSE ? !decoded->info.raw.rex.B
                                                      : form->encoding.opcode != OPCODE_PREFETCH;
    if (form->mnemonic == ZYDIS_MNEMONIC_MOVSXD && pattern->memory)
        return form->operand_size > 2; /* or else they read more than Intel's do */
    switch (form->helper) {
    case HELPER_x87_math: /* x87_math_test.c has these */
        return false;
    case HELPER_double_shift: {
        uint64_t count =
            form->immediate_size ? decoded->operands[2].imm.value.u : scene->cpu.general[RCX];
        return form->operand_size > 2 || count % 32 < 16;
    }
    case HELPER_save_state:
    case HELPER_restore_state: /* the host has more components */
        return decoded->info.meta.category != ZYDIS_CATEGORY_XSAVE ||
               (scene->cpu.general[RAX] <= XCR0_ALL && !scene->cpu.general[RDX]);
    case HELPER_dot_product: /* the model raises all of its exceptions at the end */
        return (scene->cpu.mxcsr & MXCSR_DEFAULT) == MXCSR_DEFAULT;
    case HELPER_string:
        /* REPNE MOVS is undefined, and Intel's CPUs do not take it quite for REP. */
        if (pattern->encoding.repeat == PREFIX_REPNE && (form->encoding.opcode & ~1) == OPCODE_MOVS)
            return false;
        /* They also cut the registers to 32 bits even if nothing is done. */
        return decoded->info.address_width == 64 || !form->encoding.repeat ||
               (single->inside && (uint32_t)scene->cpu.general[RCX] != 0);
    case HELPER_move_segment:
        return (form->rm_use | form->memory_use) & USE_WRITE;
    case HELPER_narrow_stack:
    case HELPER_pop_flags:
    case HELPER_interrupt_flag:
    case HELPER_halt:
    case HELPER_port:
    case HELPER_msr:
    case HELPER_swap_gs:
    case HELPER_base_register:
        return true;
    case HELPER_loop: /* AMD's CPUs give F2 and F3 a meaning here */
        return !pattern->encoding.size16 && !pattern->encoding.repeat;
    default:
        /* They also cut a branch with 66 down to 16 bits. */
        return form->kind != KIND_SYSTEM &&
               !(decoded->info.meta.branch_type && pattern->encoding.size16);
    }
}

static void forgive_bytes(struct rig *rig, uint64_t address, size_t first, size_t end) {
    size_t offset = (uint32_t)address - WINDOW_LOW - DATA;
    if (offset + end <= DATA_BYTES)
        memcpy(rig->native.data + offset + first, rig->model.data + offset + first, end - first);
}

static void forgive_approximations(struct rig *rig, const struct single_instruction *single) {
    uint8_t number = (uint8_t)ZydisRegisterGetId(single->decoded.operands[0].reg.value);
    for (size_t at = 0; at < sizeof *rig->model.cpu.vector; at += sizeof(float)) {
        float native, model;
        memcpy(&native, rig->native.cpu.vector[number] + at, sizeof native);
        memcpy(&model, rig->model.cpu.vector[number] + at, sizeof model);
        if (fabsf(native - model) <= fmaxf(fabsf(model) / 2048, 0x1.01p-126F))
            memcpy(rig->native.cpu.vector[number] + at, &model, sizeof model);
    }
}

static void forgive_choice_of_nan(struct rig *rig, const struct single_instruction *single) {
    uint8_t number = (uint8_t)ZydisRegisterGetId(single->decoded.operands[0].reg.value);
    size_t size = single->decoded.operands[0].element_size / 8;
    uint64_t quiet = size == sizeof(float) ? 0x7fc00000 : 0x7ff8000000000000;
    for (size_t at = 0; at < sizeof *rig->model.cpu.vector; at += size) {
        uint64_t native = 0, model = 0;
        memcpy(&native, rig->native.cpu.vector[number] + at, size);
        memcpy(&model, rig->model.cpu.vector[number] + at, size);
        if ((native & model & quiet) == quiet)
            memcpy(rig->native.cpu.vector[number] + at, &model, size);
    }
}

/* Takes from the model what the manuals leave to each CPU. */
static void forgive_results(struct rig *rig, const struct form *form,
                            const struct single_instruction *single) {
    if (form->helper == HELPER_reciprocal)
        forgive_approximations(rig, single);
    if (form->helper == HELPER_dot_product)
        forgive_choice_of_nan(rig, single);
    if (form->helper == HELPER_save_state) {
        forgive_bytes(rig, single->address, offsetof(struct launch, header),
                      offsetof(struct launch, header) + 1);
        forgive_bytes(rig, single->address, offsetof(struct fxsave_area, pointers),
                      offsetof(struct fxsave_area, mxcsr));
        forgive_bytes(rig, single->address, offsetof(struct fxsave_area, mxcsr_mask),
                      offsetof(struct fxsave_area, stack));
    }
    if (form->helper == HELPER_x87_environment && (form->memory_use & USE_WRITE)) {
        size_t width = single->decoded.info.operand_width == 16 ? 2 : 4;
        forgive_bytes(rig, single->address, 3 * width, 7 * width);
    }
}

/* Which of two faults comes first, and how much of a long instruction is done before one, differ
 * between real CPUs too. */
static bool fault_is_open(const struct rig *rig, const struct form *form,
                          const struct single_instruction *single) {
    unsigned native = rig->native.vector, model = rig->model.vector;
    if (form->helper == HELPER_enter || form->helper == HELPER_masked_bytes ||
        form->helper == HELPER_save_state || form->helper == HELPER_restore_state)
        return native == VECTOR_PAGE_FAULT || model == VECTOR_PAGE_FAULT;
    if (model != VECTOR_PAGE_FAULT) /* the model's CLFLUSH does not look at its operand */
        return native == VECTOR_PAGE_FAULT && form->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
    /* Intel's CPUs do not touch memory for a store that an unmasked x87 exception cancels. */
    if (native == VECTOR_BREAKPOINT)
        return (form->memory_use & USE_WRITE) &&
               (rig->native.cpu.x87.status & ~rig->scene.cpu.x87.status & X87_ERROR_SUMMARY);
    if (native == VECTOR_SIMD) /* they also convert before they store */
        return form->mnemonic == ZYDIS_MNEMONIC_VCVTPS2PH;
    if (form->helper == HELPER_gather || form->helper == HELPER_x87_environment ||
        form->helper == HELPER_masked_move || form->memory_size == sizeof *rig->model.cpu.x87.stack)
        return native == VECTOR_PAGE_FAULT || native == VECTOR_X87;
    return !single->inside && (native == VECTOR_PROTECTION || native == VECTOR_X87);
}

/* Intel's CPUs read the operands of CMPS in the other order, and have made a start on two kinds of
 * store by the time they fault. */
static void forgive_page_fault(struct rig *rig, const struct form *form,
                               const struct single_instruction *single) {
    struct cpu *native = &rig->native.cpu;
    const struct cpu *model = &rig->model.cpu;
    if (form->helper == HELPER_string && (form->encoding.opcode & ~1) == OPCODE_CMPS)
        native->cr2 = model->cr2;
    if (form->mnemonic == ZYDIS_MNEMONIC_VCVTPS2PH)
        native->mxcsr = model->mxcsr;
    if (scene_stores_mmx(&rig->scene, single->rip))
        native->x87 = rig->scene.cpu.x87;
}

static bool agrees_with_native(struct rig *rig, const struct form *form,
                               const struct single_instruction *single) {
    native_run(&rig->scene, &rig->native);
    if (fault_is_open(rig, form, single))
        return true;
    if (form->helper == HELPER_base_register &&
        !bytes_agree("FS and GS bases", &rig->native.cpu.msr[MSR_FS_BASE],
                     &rig->model.cpu.msr[MSR_FS_BASE], 2 * sizeof(uint64_t), &rig->report))
        return false;
    if (rig->native.vector == VECTOR_PAGE_FAULT)
        forgive_page_fault(rig, form, single);
    if (rig->native.cpu.rip == single->rip)
        return rig_agrees_with_native(rig, 0, form->helper == HELPER_string ? FLAGS_STATUS : 0);
    forgive_results(rig, form, single);
    uint16_t undefined = opcodes_undefined_flags(&single->decoded, rig->scene.cpu.general[RCX]);
    return rig_agrees_with_native(rig, single->flags_replaced ? 0 : undefined, 0);
}

static bool can_complete_in_ring_3(const struct form *form) {
    return form->helper == HELPER_base_register ||
           (form->kind != KIND_SYSTEM && form->kind != KIND_CLI && form->kind != KIND_STI);
}

/* Returns how many cases were compared with the real CPU. */
static uint64_t check_pattern(struct rig *rig, const struct pattern *pattern, uint64_t number) {
    struct random random = random_seeded(number, 0);
    /* The prefixes that an instruction ignores make many patterns of it, which need fewer cases. */
    bool plain = pattern->encoding.repeat == pattern->form.encoding.repeat;
    uint64_t cases = property_cases(plain ? 16 : 3), compared = 0;
    /* The stressed engine computes half of these as if the host lacked them. */
    if (pattern->form.extension)
        cases *= 8;
    bool completed = !can_complete_in_ring_3(&pattern->form);
    for (uint64_t i = 0; i < cases || (!completed && i < ATTEMPTS_TO_COMPLETE); i++) {
        struct single_instruction single;
        single_instruction_write(&rig->scene, pattern, &random, &single);
        bool native = runs_natively(pattern, &rig->scene, &single);
        if (!rig_run_model(rig, native) ||
            (native && !agrees_with_native(rig, &pattern->form, &single))) {
            rig_fail(rig, number);
            return compared;
        }
        compared += native;
        completed |= rig->model.cpu.rip != single.rip;
    }
    if (!completed) {
        buffer_format(&rig->report, "always faults\n");
        rig_fail(rig, number);
    }
    return compared;
}

static void every_form_matches_the_real_cpu(void **state UNUSED) {
    const struct patterns *patterns = opcodes_patterns();
    struct rig *rig = rig_open();
    struct random random = random_seeded(0, 1);
    rig->scene.cpu = board_cpu(true);
    rig->scene.cpu.cr4 |= CR4_FSGSBASE;
    rig->scene.cpu.msr[MSR_FS_BASE] = native_fs_base();
    scene_fill(&random, rig->scene.data, DATA_BYTES);
    uint64_t compared = 0, patterns_compared = 0;
    bool reported[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {0};
    for (size_t i = 0; i < patterns->count; i++) {
        const struct pattern *pattern = &patterns->list[i];
        unsigned failures = rig->failures;
        uint64_t cases = reported[pattern->form.mnemonic] ? 0 : check_pattern(rig, pattern, i);
        reported[pattern->form.mnemonic] |= rig->failures != failures;
        compared += cases;
        patterns_compared += cases > 0;
    }
    printf("# %zu forms, %lu of them also run natively in %lu cases\n", patterns->count,
           patterns_compared, compared);
    rig_close(rig);
    assert_true(patterns_compared > patterns->count * 4 / 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_matches_the_real_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
