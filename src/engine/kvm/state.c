/* Between KVM's virtual CPU and a struct cpu, which the translator can go on from.
 *
 * What a segment register hides is not saved, since vendors and releases of KVM report it
 * differently. In 64-bit mode it follows from the selector, but for the bases that MSRs hold. */
#include "base/memory.h"
#include "engine/kvm/kvm.h"
#include "engine/x87_state.h"

#include <stdlib.h>
#include <string.h>

enum { TYPE_LDT = 0x2, TYPE_DATA = 0x3, TYPE_CODE = 0xb, TYPE_BUSY_TSS = 0xb, RING_MASK = 3 };

/* These are set with the control and segment registers. */
static bool is_special(enum cpu_msr msr) {
    return msr == MSR_EFER || msr == MSR_FS_BASE || msr == MSR_GS_BASE;
}

static void transfer_msrs(struct kvm *kvm, bool put) {
    AUTO_FREE struct kvm_msrs *list = memory_new(1, sizeof *list + MSRS * sizeof *list->entries);
    for (enum cpu_msr msr = 0; msr < MSRS; msr++)
        if (kvm_state_keeps(msr) && !is_special(msr))
            list->entries[list->nmsrs++] =
                (struct kvm_msr_entry){.index = cpu_msrs[msr].number, .data = kvm->cpu.msr[msr]};
    /* Both stop at the first that fails, and return how many went before. */
    int done = put ? kvm_ask(kvm, kvm->vcpu, KVM_SET_MSRS, list)
                   : kvm_ask(kvm, kvm->vcpu, KVM_GET_MSRS, list);
    if (done >= 0 && (uint32_t)done < list->nmsrs)
        error_set(&kvm->failure, "KVM refused MSR %#x", list->entries[done].index);
    for (int i = 0; i < done; i++)
        kvm->cpu.msr[cpu_find_msr(list->entries[i].index)] = list->entries[i].data;
}

static __u64 *general_in(struct kvm_regs *regs, size_t number) {
    __u64 *all[] = {&regs->rax, &regs->rcx, &regs->rdx, &regs->rbx, &regs->rsp, &regs->rbp,
                    &regs->rsi, &regs->rdi, &regs->r8,  &regs->r9,  &regs->r10, &regs->r11,
                    &regs->r12, &regs->r13, &regs->r14, &regs->r15};
    return all[number];
}

static struct kvm_segment *segment_in(struct kvm_sregs *special, enum x86_segment segment) {
    struct kvm_segment *all[] = {&special->es, &special->cs, &special->ss,
                                 &special->ds, &special->fs, &special->gs};
    return all[segment];
}

static void fetch_general(struct kvm *kvm) {
    struct kvm_regs regs = {0};
    kvm_ask(kvm, kvm->vcpu, KVM_GET_REGS, &regs);
    for (size_t i = 0; i < ARRAY_LENGTH(kvm->cpu.general); i++)
        kvm->cpu.general[i] = *general_in(&regs, i);
    kvm->cpu.rip = regs.rip;
    cpu_set_flags(&kvm->cpu, regs.rflags, FLAGS_ALL);
}

static void put_general(struct kvm *kvm) {
    struct kvm_regs regs = {.rip = kvm->cpu.rip, .rflags = cpu_flags(&kvm->cpu)};
    for (size_t i = 0; i < ARRAY_LENGTH(kvm->cpu.general); i++)
        *general_in(&regs, i) = kvm->cpu.general[i];
    kvm_ask(kvm, kvm->vcpu, KVM_SET_REGS, &regs);
}

static struct descriptor_table table_of(const struct kvm_segment *segment) {
    if (!segment->selector)
        return (struct descriptor_table){0};
    return (struct descriptor_table){segment->base, segment->limit, segment->selector};
}

static void fetch_special(struct kvm *kvm) {
    struct cpu *cpu = &kvm->cpu;
    struct kvm_sregs special = {0};
    kvm_ask(kvm, kvm->vcpu, KVM_GET_SREGS, &special);
    for (enum x86_segment segment = 0; segment < SEGMENTS; segment++)
        cpu->selector[segment] = segment_in(&special, segment)->selector;
    cpu->msr[MSR_FS_BASE] = special.fs.base;
    cpu->msr[MSR_GS_BASE] = special.gs.base;
    cpu->msr[MSR_EFER] = special.efer;
    cpu->gdt = (struct descriptor_table){special.gdt.base, special.gdt.limit, 0};
    cpu->idt = (struct descriptor_table){special.idt.base, special.idt.limit, 0};
    cpu->ldt = table_of(&special.ldt);
    cpu->tss = table_of(&special.tr);
    cpu->cr0 = special.cr0;
    cpu->cr2 = special.cr2;
    cpu->cr3 = special.cr3;
    cpu->cr4 = special.cr4;
    cpu->cr8 = special.cr8;
}

/* Intel's CPUs refuse to enter a guest whose segments do not agree with each other. */
static struct kvm_segment flat_segment(const struct cpu *cpu, enum x86_segment segment) {
    bool is_code = segment == SEGMENT_CS;
    bool gives_ring = is_code || segment == SEGMENT_SS;
    if (!gives_ring && cpu->selector[segment] <= RING_MASK)
        return (struct kvm_segment){.selector = cpu->selector[segment], .unusable = true};
    return (struct kvm_segment){
        .limit = UINT32_MAX,
        .selector = cpu->selector[segment],
        .type = is_code ? TYPE_CODE : TYPE_DATA,
        .present = true,
        .dpl = gives_ring && !cpu_in_user(cpu) ? 0 : RING_MASK,
        .db = !is_code,
        .s = true,
        .l = is_code,
        .g = true,
    };
}

static struct kvm_segment system_segment(const struct descriptor_table *table, uint8_t type) {
    bool usable = table->selector || type == TYPE_BUSY_TSS;
    return (struct kvm_segment){
        .base = table->base,
        .limit = table->limit,
        .selector = (uint16_t)table->selector,
        .type = type,
        .present = usable,
        .unusable = !usable,
    };
}

/* An `apic_base` of 0 keeps the APIC out of CPUID. */
static void put_special(struct kvm *kvm) {
    const struct cpu *cpu = &kvm->cpu;
    struct kvm_sregs special = {
        .tr = system_segment(&cpu->tss, TYPE_BUSY_TSS),
        .ldt = system_segment(&cpu->ldt, TYPE_LDT),
        .gdt = {.base = cpu->gdt.base, .limit = (uint16_t)cpu->gdt.limit},
        .idt = {.base = cpu->idt.base, .limit = (uint16_t)cpu->idt.limit},
        .cr0 = cpu->cr0,
        .cr2 = cpu->cr2,
        .cr3 = cpu->cr3,
        .cr4 = cpu->cr4,
        .cr8 = cpu->cr8,
        .efer = cpu->msr[MSR_EFER],
    };
    for (enum x86_segment segment = 0; segment < SEGMENTS; segment++)
        *segment_in(&special, segment) = flat_segment(cpu, segment);
    special.fs.base = cpu->msr[MSR_FS_BASE];
    special.gs.base = cpu->msr[MSR_GS_BASE];
    kvm_ask(kvm, kvm->vcpu, KVM_SET_SREGS, &special);
    kvm->shared->cr8 = cpu->cr8; /* KVM_RUN takes it from here */
}

static void fetch_vectors(struct kvm *kvm) {
    struct cpu *cpu = &kvm->cpu;
    struct kvm_xcrs controls = {0};
    struct kvm_xsave saved = {0};
    struct xsave_area area;
    kvm_ask(kvm, kvm->vcpu, KVM_GET_XCRS, &controls);
    kvm_ask(kvm, kvm->vcpu, KVM_GET_XSAVE, &saved);
    memcpy(&area, saved.region, sizeof area);
    cpu->xcr0 = controls.xcrs[0].value;
    cpu->mxcsr = area.legacy.mxcsr;
    x87_from_area(&cpu->x87, &area.legacy);
    xsave_take_vectors(cpu, &area, XCR0_ALL);
    memcpy(kvm->extras.x87_pointers, area.legacy.pointers, sizeof area.legacy.pointers);
    kvm->extras.components_in_use = area.in_use & XCR0_ALL;
}

static void put_vectors(struct kvm *kvm) {
    const struct cpu *cpu = &kvm->cpu;
    struct kvm_xcrs controls = {.nr_xcrs = 1, .xcrs = {{.value = cpu->xcr0}}};
    struct kvm_xsave saved = {0};
    struct xsave_area area = {.legacy.mxcsr = cpu->mxcsr, .in_use = kvm->extras.components_in_use};
    x87_to_area(&cpu->x87, &area.legacy);
    xsave_give_vectors(cpu, &area, XCR0_ALL);
    memcpy(area.legacy.pointers, kvm->extras.x87_pointers, sizeof area.legacy.pointers);
    /* Linux loads MXCSR only with a component that is in use. */
    if (cpu->mxcsr != MXCSR_DEFAULT)
        area.in_use |= XCR0_SSE;
    memcpy(saved.region, &area, sizeof area);
    kvm_ask(kvm, kvm->vcpu, KVM_SET_XCRS, &controls);
    kvm_ask(kvm, kvm->vcpu, KVM_SET_XSAVE, &saved);
}

static void fetch_debug(struct kvm *kvm) {
    struct kvm_debugregs debug = {0};
    kvm_ask(kvm, kvm->vcpu, KVM_GET_DEBUGREGS, &debug);
    memcpy(kvm->cpu.breakpoint, debug.db, sizeof debug.db);
    kvm->cpu.dr6 = debug.dr6;
    kvm->cpu.dr7 = debug.dr7;
}

static void put_debug(struct kvm *kvm) {
    struct kvm_debugregs debug = {.dr6 = kvm->cpu.dr6, .dr7 = kvm->cpu.dr7};
    memcpy(debug.db, kvm->cpu.breakpoint, sizeof debug.db);
    kvm_ask(kvm, kvm->vcpu, KVM_SET_DEBUGREGS, &debug);
}

void kvm_state_fetch_registers(struct kvm *kvm) {
    kvm_run_finish(kvm);
    fetch_general(kvm);
    fetch_special(kvm);
}

void kvm_state_fetch(struct kvm *kvm) {
    kvm_state_fetch_registers(kvm);
    transfer_msrs(kvm, false);
    fetch_vectors(kvm);
    fetch_debug(kvm);
}

void kvm_state_put(struct kvm *kvm) {
    /* Where the guest has called out, no event is under way. One may be where it was cancelled. */
    struct kvm_vcpu_events none = {.flags = KVM_VCPUEVENT_VALID_SHADOW};
    kvm_run_finish(kvm);
    put_special(kvm);
    put_general(kvm);
    transfer_msrs(kvm, true);
    put_vectors(kvm);
    put_debug(kvm);
    kvm_ask(kvm, kvm->vcpu, KVM_SET_VCPU_EVENTS, &none);
    kvm->shared->ready_for_interrupt_injection = kvm->cpu.interrupt_flag != 0;
}
