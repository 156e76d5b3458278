#include "engine/cpu.h"

#include "base/memory.h"
#include "engine/x87_state.h"

#include <string.h>

_Static_assert(sizeof(struct cpu) == 1120, "the saved form belongs to the CPU model");

const struct cpu_msr_facts cpu_msrs[MSRS] = {
    [MSR_EFER] = {0xc0000080, false, EFER_LONG_MODE},
    [MSR_STAR] = {0xc0000081, false, 0},
    [MSR_LSTAR] = {0xc0000082, true, 0},
    [MSR_CSTAR] = {0xc0000083, true, 0},
    [MSR_SYSCALL_MASK] = {0xc0000084, false, 0},
    [MSR_FS_BASE] = {0xc0000100, true, 0},
    [MSR_GS_BASE] = {0xc0000101, true, 0},
    [MSR_KERNEL_GS_BASE] = {0xc0000102, true, 0},
    [MSR_TSC_AUX] = {0xc0000103, false, 0},
    [MSR_PAT] = {0x277, false, 0x0007040600070406},
    [MSR_SYSENTER_CS] = {0x174, false, 0},
    [MSR_SYSENTER_ESP] = {0x175, true, 0},
    [MSR_SYSENTER_EIP] = {0x176, true, 0},
    [MSR_MISC_ENABLE] = {0x1a0, false, 1}, /* fast strings */
    [MSR_MICROCODE] = {0x8b, false, 0},
    [MSR_DEBUG_CONTROL] = {0x1d9, false, 0},
};

void cpu_reset(struct cpu *cpu) {
    *cpu = (struct cpu){
        .mxcsr = MXCSR_DEFAULT,
        .control_flags = FLAG_ALWAYS,
        .cr0 = CR0_PE | CR0_ET | CR0_PG,
        .cr4 = CR4_PAE,
        .xcr0 = XCR0_X87,
        .dr6 = DR6_ALWAYS,
        .dr7 = DR7_ALWAYS,
        .x87.control = X87_DEFAULT_CONTROL,
    };
    for (size_t i = 0; i < MSRS; i++)
        cpu->msr[i] = cpu_msrs[i].initial;
}

enum cpu_msr cpu_find_msr(uint32_t number) {
    enum cpu_msr msr = 0;
    while (msr < MSRS && cpu_msrs[msr].number != number)
        msr++;
    return msr;
}

void cpu_enter(struct cpu *cpu, const struct engine_entry *entry) {
    cpu_reset(cpu);
    cpu->rip = entry->rip;
    cpu->general[RSP] = entry->rsp;
    cpu->general[RSI] = entry->rsi;
    cpu->cr3 = entry->cr3;
    cpu->xcr0 = entry->vectors_on ? XCR0_ALL : XCR0_X87;
    cpu->gdt = (struct descriptor_table){entry->gdt_base, entry->gdt_limit, 0};
    cpu->selector[SEGMENT_CS] = entry->cs;
    cpu->selector[SEGMENT_SS] = entry->ss;
}

void cpu_get_registers(const struct cpu *cpu, struct engine_registers *out) {
    *out = (struct engine_registers){
        .rip = cpu->rip,
        .rflags = cpu_flags(cpu),
        .fs_base = cpu->msr[MSR_FS_BASE],
        .gs_base = cpu->msr[MSR_GS_BASE],
        .other_gs_base = cpu->msr[MSR_KERNEL_GS_BASE],
        .cr2 = cpu->cr2,
        .cr3 = cpu->cr3,
        .user = cpu_in_user(cpu),
    };
    memcpy(out->general, cpu->general, sizeof out->general);
}

void cpu_set_registers(struct cpu *cpu, const struct engine_registers *registers) {
    memcpy(cpu->general, registers->general, sizeof cpu->general);
    cpu->rip = registers->rip;
    cpu_set_flags(cpu, registers->rflags, FLAGS_USER);
}

void cpu_interrupt(struct cpu *cpu, uint8_t vector) {
    cpu->interrupts[vector / 64] |= 1ULL << vector % 64;
    cpu->interrupt_waiting = true;
}

uint8_t cpu_take_interrupt(struct cpu *cpu) {
    size_t word = ARRAY_LENGTH(cpu->interrupts) - 1;
    while (!cpu->interrupts[word])
        word--;
    unsigned bit = 63 - (unsigned)__builtin_clzll(cpu->interrupts[word]);
    cpu->interrupts[word] &= ~(1ULL << bit);
    cpu->interrupt_waiting = cpu_has_interrupts(cpu);
    return (uint8_t)(word * 64 + bit);
}
