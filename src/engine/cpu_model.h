/* What the guest's CPU is and does, as docs/internals/cpu.md and docs/internals/kvm.md define it. A
 * model's name is part of a run's identity. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum cpu_model {
    CPU_MODEL_SOFT,   /* what new runs on the translator get */
    CPU_MODEL_SOFT_1, /* the same without any extension, which stored runs may have */
    CPU_MODEL_KVM_INTEL,
    CPU_MODEL_KVM_AMD,
};

/* What a model or a host may have beyond x86-64-v3. */
enum cpu_extension {
    CPU_AES = 1 << 0,
    CPU_PCLMULQDQ = 1 << 1,
    CPU_SHA = 1 << 2,
    CPU_ADX = 1 << 3,
    CPU_FSGSBASE = 1 << 4,
};

const char *cpu_model_name(enum cpu_model model);
bool cpu_model_find(enum cpu_model *out, const char *name);

/* Whether runs of this model are recorded on a real CPU. */
static inline bool cpu_model_is_hardware(enum cpu_model model) {
    return model == CPU_MODEL_KVM_INTEL || model == CPU_MODEL_KVM_AMD;
}

/* Each is a set of enum cpu_extension. */
unsigned cpu_model_extensions(enum cpu_model model);
unsigned cpu_host_extensions(void);

enum { CPUID_ANY_SUBLEAF = -1, CPUID_MAX_LEAVES = 32 };

struct cpuid_leaf {
    uint32_t number;
    int subleaf;
    uint32_t values[4]; /* eax, ebx, ecx, edx */
};

/* Lists those that are not all zeros, as they are at reset, and returns how many. */
size_t cpu_model_leaves(enum cpu_model model, struct cpuid_leaf out[CPUID_MAX_LEAVES]);

/* What CPUID gives, some of which follows the two control registers. */
struct cpuid_leaf cpu_model_answer(enum cpu_model model, uint32_t number, uint32_t subleaf,
                                   uint64_t cr4, uint64_t xcr0);
