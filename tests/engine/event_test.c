/* Counting, limits, interrupts, traps and debug registers. */
#include "engine/soft/probes/debug_registers.h"
#include "tests/engine/program.h"
#include "tests/engine/rig.h"
#include "tests/support/support.h"

enum { TIMER = 0x40 };
#define LOW_CODE (WINDOW_LOW + CODE)
#define LOW_DATA (WINDOW_LOW + DATA)

static void expect_as_natively(struct rig *rig, unsigned vector) {
    rig_expect(rig, vector);
    native_run(&rig->scene, &rig->native);
    if (!rig_agrees_with_native(rig, 0, 0))
        rig_fail(rig, 0);
}

static const struct cpu *interrupt_after(struct rig *rig, uint64_t instructions) {
    board_load(rig->plain, &rig->scene);
    assert_int_equal(board_run(rig->plain, instructions).stop, ENGINE_STOP_LIMIT);
    engine_interrupt(rig->plain, TIMER);
    board_finish(rig->plain, WHOLE_RUN, &rig->model);
    assert_int_equal(rig->model.vector, TIMER);
    return &rig->model.cpu;
}

ASSEMBLY(count_up, "1: inc %rax; call 2f; jmp 1b; 2: push %rax; pop %rbx; ret");

static void each_instruction_counts_once(void **state) {
    struct rig *rig = *state;
    RIG_STAGE(rig, count_up, true);
    for (uint64_t limit = 0; limit < 10000000; limit += limit < 400 ? 1 : limit) {
        struct engine_counts limits = {ENGINE_NO_LIMIT, limit, ENGINE_NO_LIMIT};
        board_load(rig->plain, &rig->scene);
        assert_int_equal(engine_run(rig->plain, &limits).stop, ENGINE_STOP_USER_LIMIT);
        struct cpu cpu = board_save(rig->plain);
        assert_int_equal(cpu.counts.instructions, limit);
        assert_int_equal(cpu.counts.user_instructions, limit);
        assert_int_equal(cpu.general[RAX], (limit + 5) / 6);
        assert_int_equal(cpu.general[RBX], (limit + 2) / 6);
    }
}

static void running_to_any_limit_is_stepping_to_it(void **state) {
    static struct program program;
    struct rig *rig = *state;
    RIG_STAGE(rig, count_up, true);
    uint64_t longest = 0;
    for (uint64_t number = 0; number < property_cases(40); number++) {
        struct random random = random_seeded(number, 2);
        program_write(&program, &rig->scene, &random);
        board_load(rig->stressed, &rig->scene);
        for (uint64_t limit = 1;
             limit < 600 && board_run(rig->stressed, limit).stop == ENGINE_STOP_LIMIT; limit++) {
            board_load(rig->plain, &rig->scene);
            board_run(rig->plain, limit);
            struct cpu stepped = board_save(rig->stressed), run = board_save(rig->plain);
            assert_memory_equal(&stepped, &run, sizeof run);
            longest = limit > longest ? limit : longest;
        }
    }
    assert_true(longest > 4 * MAX_BLOCK_INSTRUCTIONS);
}

ASSEMBLY(divide, "inc %ebx; push %rbx; div %ecx; inc %ebx");
ASSEMBLY(call_system, "nop; syscall");

static void a_fault_counts_for_its_delivery_only(void **state) {
    struct rig *rig = *state;
    RIG_STAGE(rig, divide, true);
    expect_as_natively(rig, VECTOR_DIVIDE);
    assert_int_equal(rig->model.cpu.counts.instructions, 3);
    assert_int_equal(rig->model.cpu.counts.user_instructions, 2);

    RIG_STAGE(rig, call_system, true);
    const struct cpu *cpu = rig_expect(rig, VECTOR_SYSCALL);
    assert_int_equal(cpu->counts.user_instructions, 2);
    assert_int_equal(cpu->counts.system_calls, 1);
    assert_int_equal(cpu->general[RCX], LOW_CODE + 3);
}

ASSEMBLY(copy, "rep movsb");

static void a_repeated_copy_is_interrupted_between_pages(void **state) {
    struct rig *rig = *state;
    struct cpu *start = RIG_STAGE(rig, copy, true);
    start->general[RSI] = LOW_DATA + 2 * PAGE_BYTES - 300;
    start->general[RDI] = LOW_DATA + PAGE_BYTES - 100;
    start->general[RCX] = 1000;
    memset(rig->scene.data + 2 * PAGE_BYTES - 300, 1, 1000);
    expect_as_natively(rig, VECTOR_BREAKPOINT);
    assert_int_equal(rig->model.cpu.counts.instructions, 3 + 1);

    const struct cpu *cpu = interrupt_after(rig, 2);
    assert_int_equal(cpu->rip, LOW_CODE);
    assert_int_equal(cpu->general[RCX], 700);
    assert_int_equal(rig->model.data[PAGE_BYTES + 199], 1);
    assert_int_equal(rig->model.data[PAGE_BYTES + 200], 0);

    start->control_flags |= FLAG_TF;
    expect_as_natively(rig, VECTOR_DEBUG);
    assert_int_equal(rig->model.cpu.general[RCX], 999);
}

ASSEMBLY(set_trap_flag, "pushf; orl $0x100, (%rsp); popf; inc %eax; int3");

static void the_trap_flag_acts_after_the_next_instruction(void **state) {
    struct rig *rig = *state;
    RIG_STAGE(rig, set_trap_flag, true);
    expect_as_natively(rig, VECTOR_DEBUG);
    assert_int_equal(rig->model.cpu.general[RAX], 1);
    assert_int_equal(rig->model.cpu.dr6, DR6_ALWAYS | DR6_SINGLE_STEP);
}

ASSEMBLY(flags_die, "stc; nop; adc $-1, %eax; nop; inc %ebx; setc %cl; xor %edx, %edx");

static void an_interrupt_sees_only_live_flags(void **state) {
    struct rig *rig = *state;
    RIG_STAGE(rig, flags_die, true)->control_flags |= FLAG_DF;
    unsigned always = FLAG_ALWAYS | FLAG_IF | FLAG_DF;
    assert_int_equal(cpu_flags(interrupt_after(rig, 1)), always | FLAG_CF);
    assert_int_equal(cpu_flags(interrupt_after(rig, 3)), always | FLAG_CF);
    assert_int_equal(cpu_flags(interrupt_after(rig, 6)), always);
    assert_int_equal(cpu_flags(interrupt_after(rig, 7)), always | FLAG_ZF | FLAG_PF);
}

ASSEMBLY(open_up, "cli; inc %eax; sti; inc %eax; inc %eax");
ASSEMBLY(idle, "cli; sti; hlt; inc %eax");

static void an_interrupt_waits_for_the_instruction_after_sti(void **state) {
    struct rig *rig = *state;
    RIG_STAGE(rig, open_up, false);
    assert_int_equal(interrupt_after(rig, 0)->general[RAX], 0);
    assert_int_equal(interrupt_after(rig, 1)->general[RAX], 2);
    RIG_STAGE(rig, idle, false);
    assert_int_equal(interrupt_after(rig, 1)->rip, LOW_CODE + 3);
    assert_int_equal(interrupt_after(rig, 2)->rip, LOW_CODE + 3);

    rig->scene.cpu.interrupts[0] = 1ULL << (TIMER - 1);
    rig->scene.cpu.interrupt_waiting = true;
    interrupt_after(rig, 0);
    assert_true(engine_interrupt_pending(rig->plain));
}

/* The first loop leaves the page in the TLB, and the code translated. */
ASSEMBLY(watched, "0: mov $50, %ecx\n"
                  "1: mov (%rsi), %rax; inc %ebx; mov %rax, 8(%rsi); inc %ebx; loop 1b\n"
                  "mov %rdi, %dr2; mov %rdx, %dr7; xor %ebx, %ebx; inc %ecx; dec %ebp; jns 1b");

static const struct cpu *watch(struct rig *rig, uint64_t address, unsigned kind, unsigned vector) {
    struct cpu *start = RIG_STAGE(rig, watched, false);
    start->general[RSI] = LOW_DATA;
    start->general[RDI] = address;
    start->general[RDX] = 1U << 4 | kind << 24;
    start->general[RBP] = 1;
    const struct cpu *cpu = rig_expect(rig, vector);
    assert_int_equal(cpu->dr6, DR6_ALWAYS | (vector == VECTOR_DEBUG ? 1U << 2 : 0));
    return cpu;
}

static void debug_registers_trap_after_data_and_before_code(void **state) {
    enum { EXECUTE = 0, WRITE = 1, ACCESS = 3, FOUR_BYTES = 3 << 2 };
    struct rig *rig = *state;
    assert_int_equal(watch(rig, LOW_DATA + 7, ACCESS, VECTOR_DEBUG)->general[RBX], 0);
    assert_int_equal(watch(rig, LOW_DATA + 12, WRITE | FOUR_BYTES, VECTOR_DEBUG)->general[RBX], 1);
    watch(rig, LOW_DATA + 7, WRITE, VECTOR_BREAKPOINT);
    watch(rig, LOW_DATA + 16, ACCESS | FOUR_BYTES, VECTOR_BREAKPOINT);
    assert_int_equal(watch(rig, LOW_CODE + 8, EXECUTE, VECTOR_DEBUG)->rip, LOW_CODE + 8);
    watch(rig, LOW_CODE + 9, EXECUTE, VECTOR_BREAKPOINT);
}

static void faults_in_delivery_double_and_then_shut_down(void **state) {
    struct rig *rig = *state;
    RIG_STAGE(rig, divide, true)->idt.limit = 16 * VECTOR_DOUBLE_FAULT + 15;
    rig->scene.code[0] = 0xf4; /* HLT, whose #GP has no gate */
    rig_expect(rig, VECTOR_DOUBLE_FAULT);

    rig->scene.cpu.idt.limit = 0;
    board_load(rig->plain, &rig->scene);
    assert_int_equal(board_run(rig->plain, WHOLE_RUN).stop, ENGINE_STOP_SHUTDOWN);
    assert_int_equal(board_run(rig->plain, WHOLE_RUN).stop, ENGINE_STOP_SHUTDOWN);
}

static void a_saved_cpu_that_is_damaged_is_refused(void **state) {
    struct rig *rig = *state;
    struct cpu cpu = board_cpu(true);
    struct error err = {0};
    assert_fails(engine_load(rig->plain, (uint8_t *)&cpu, sizeof cpu - 1, &err), &err, "bytes");
    cpu.mxcsr = MXCSR_MASK + 1;
    assert_fails(engine_load(rig->plain, (uint8_t *)&cpu, sizeof cpu, &err), &err, "state");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RIG_TEST(each_instruction_counts_once),
        RIG_TEST(running_to_any_limit_is_stepping_to_it),
        RIG_TEST(a_fault_counts_for_its_delivery_only),
        RIG_TEST(a_repeated_copy_is_interrupted_between_pages),
        RIG_TEST(the_trap_flag_acts_after_the_next_instruction),
        RIG_TEST(an_interrupt_sees_only_live_flags),
        RIG_TEST(an_interrupt_waits_for_the_instruction_after_sti),
        RIG_TEST(debug_registers_trap_after_data_and_before_code),
        RIG_TEST(faults_in_delivery_double_and_then_shut_down),
        RIG_TEST(a_saved_cpu_that_is_damaged_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
