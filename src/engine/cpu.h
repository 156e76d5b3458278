/* The guest CPU's whole state. */
#pragma once

#include "engine/engine.h"
#include "engine/x86.h"

struct descriptor_table {
    uint64_t base;
    uint32_t limit;
    uint32_t selector; /* of the LDT and the TSS */
};

/* The model has no instruction pointer, operand pointer or last opcode: they read as 0. */
struct x87_state {
    uint16_t control;
    uint16_t status;
    uint32_t in_use;      /* a bit for each physical register */
    uint8_t stack[8][10]; /* ST(0) first */
};

enum cpu_msr {
    MSR_EFER,
    MSR_STAR,
    MSR_LSTAR,
    MSR_CSTAR,
    MSR_SYSCALL_MASK,
    MSR_FS_BASE,
    MSR_GS_BASE,
    MSR_KERNEL_GS_BASE,
    MSR_TSC_AUX,
    MSR_PAT,
    MSR_SYSENTER_CS,
    MSR_SYSENTER_ESP,
    MSR_SYSENTER_EIP,
    MSR_MISC_ENABLE,
    MSR_MICROCODE,
    MSR_DEBUG_CONTROL,
    MSRS,
};

struct cpu_msr_facts {
    uint32_t number;
    bool is_address;
    uint64_t initial;
};

extern const struct cpu_msr_facts cpu_msrs[MSRS];

/* What the last instruction holds back until the next one is over. */
enum shadow {
    SHADOW_NONE,
    SHADOW_STI,   /* an interrupt that was waiting */
    SHADOW_STACK, /* after a move to SS: interrupts and debug traps */
};

/* Its bytes are the saved form of a CPU, so it has no padding and its layout belongs to
 * the CPU model. During engine_run(), the x87 state and MXCSR are the host's; see soft/x87.h. */
struct cpu {
    uint8_t vector[16][32];
    uint64_t general[16];
    uint32_t mxcsr;
    uint32_t status;         /* the status flags, as status_pack() gives them */
    uint32_t control_flags;  /* RFLAGS without the status flags and IF */
    uint32_t interrupt_flag; /* FLAG_IF or 0, apart so that CLI is a plain store */
    uint64_t rip;

    uint64_t cr0, cr2, cr3, cr4, cr8, xcr0;
    uint64_t breakpoint[4], dr6, dr7;
    uint64_t msr[MSRS];
    struct descriptor_table gdt, idt, ldt, tss;
    uint16_t selector[SEGMENTS];

    uint8_t interrupt_waiting; /* a bit of `interrupts` is set */
    uint8_t interrupt_shadow;  /* an enum shadow */
    uint8_t shut_down;
    uint8_t unused;
    uint64_t debug_trap; /* DR6 bits of a #DB that is due before the next instruction */
    uint64_t interrupts[4];

    struct x87_state x87;
    struct engine_counts counts;
};

/* What KVM saves after a struct cpu, since a real CPU has it and XSAVE shows it to the guest. */
struct cpu_extras {
    uint8_t x87_pointers[19]; /* as in FXSAVE's area */
    uint8_t components_in_use;
    uint8_t unused[4];
};

void cpu_reset(struct cpu *cpu);
/* MSRS if the model has none of this number. */
enum cpu_msr cpu_find_msr(uint32_t number);

/* What the engine's functions of these names do to the state. */
void cpu_enter(struct cpu *cpu, const struct engine_entry *entry);
void cpu_get_registers(const struct cpu *cpu, struct engine_registers *out);
void cpu_set_registers(struct cpu *cpu, const struct engine_registers *registers);
void cpu_interrupt(struct cpu *cpu, uint8_t vector);
/* Removes the highest of the waiting interrupts, of which there must be one. */
uint8_t cpu_take_interrupt(struct cpu *cpu);

/* Translated code keeps the status flags as LAHF and SETO leave them in AX. */
static inline uint32_t status_pack(uint32_t flags) {
    return (flags & FLAGS_STATUS & 0xff) << 8 | ((flags & FLAG_OF) != 0);
}

static inline uint32_t status_unpack(uint32_t status) {
    return ((status >> 8 & 0xff) | (status & 1) * FLAG_OF) & FLAGS_STATUS;
}

static inline uint32_t cpu_flags(const struct cpu *cpu) {
    return status_unpack(cpu->status) | cpu->control_flags | cpu->interrupt_flag;
}

/* Changes only the flags in `mask`. */
static inline void cpu_set_flags(struct cpu *cpu, uint64_t flags, uint32_t mask) {
    uint32_t merged = (cpu_flags(cpu) & ~mask) | ((uint32_t)flags & mask);
    cpu->status = status_pack(merged);
    cpu->interrupt_flag = merged & FLAG_IF;
    cpu->control_flags = (merged & FLAGS_ALL & ~(FLAGS_STATUS | FLAG_IF)) | FLAG_ALWAYS;
}

/* Rings 1 and 2 do not exist in the model. */
static inline bool cpu_in_user(const struct cpu *cpu) {
    return cpu->selector[SEGMENT_CS] & 3;
}

/* Writes as an instruction with an operand of `size` bytes would. */
static inline void cpu_write_register(struct cpu *cpu, unsigned number, uint64_t value,
                                      unsigned size) {
    uint64_t kept = size < 4 ? cpu->general[number] & ~zero_extend(UINT64_MAX, size) : 0;
    cpu->general[number] = kept | zero_extend(value, size);
}

static inline bool cpu_has_interrupts(const struct cpu *cpu) {
    return cpu->interrupts[0] | cpu->interrupts[1] | cpu->interrupts[2] | cpu->interrupts[3];
}
