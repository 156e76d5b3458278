/* What the guest's CPU is and does, as docs/cpu.md and docs/kvm.md define it. A model's name is
 * part of a run's identity. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum cpu_model { CPU_MODEL_SOFT, CPU_MODEL_KVM_INTEL, CPU_MODEL_KVM_AMD };

const char *cpu_model_name(enum cpu_model model);
bool cpu_model_find(enum cpu_model *out, const char *name);

/* Whether runs of this model are recorded on a real CPU. */
static inline bool cpu_model_is_hardware(enum cpu_model model) {
    return model != CPU_MODEL_SOFT;
}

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
