/* What each CPU model says it is. The C library and the compilers' run-time checks ignore the
 * features of a vendor that they do not know, so a model takes the name and number of a real one.
 */
#include "engine/cpu_model.h"

#include "base/memory.h"
#include "engine/x86.h"

#include <cpuid.h>
#include <string.h>

#define TEXT(text)                                                                                 \
    ((uint32_t)(text)[0] | (text)[1] << 8 | (text)[2] << 16 | (uint32_t)(text)[3] << 24)

/* Those that <cpuid.h> has no name for. */
enum {
    BIT_FPU = 1 << 0,
    BIT_DE = 1 << 2,
    BIT_PSE = 1 << 3,
    BIT_TSC = 1 << 4,
    BIT_MSR = 1 << 5,
    BIT_PAE = 1 << 6,
    BIT_PGE = 1 << 13,
    BIT_PAT = 1 << 16,
    BIT_CLFLUSH = 1 << 19,
    BIT_ERMS = 1 << 9,
    BIT_SYSCALL = 1 << 11,
    BIT_NX = 1 << 20,
    BIT_GIGABYTE_PAGES = 1 << 26,
    BIT_RDTSCP = 1 << 27,
    BIT_INVARIANT_TSC = 1 << 8,
};
#define BIT_HYPERVISOR (1U << 31)

enum {
    LEAF_FEATURES = 1,
    LEAF_MORE_FEATURES = 7,
    LEAF_XSAVE = 0xd,
    HASWELL = 0x306c3, /* family 6, model 60, stepping 3 */
    ZEN = 0x800f12,    /* family 23, model 1, stepping 2 */
    LINE_BYTES = 64,
    LEGACY_STATE_BYTES = 576,
    AVX_STATE_BYTES = 256,
};

enum cache_type { CACHE_DATA = 1, CACHE_CODE, CACHE_BOTH };

#define CACHE(type, level, ways, kib)                                                              \
    {                                                                                              \
        (type) | (level) << 5 | 1 << 8, ((ways)-1) << 22 | (LINE_BYTES - 1),                       \
            (kib)*1024 / LINE_BYTES / (ways)-1, 0                                                  \
    }

#define AMD_FIRST_CACHE(ways, kib) ((kib) << 24 | (ways) << 16 | 1 << 8 | LINE_BYTES)

#define LEAF_HYPERVISOR 0x40000000U
#define LEAF_EXTENDED 0x80000000U
#define LAST_EXTENDED 0x80000008U

#define FEATURES(signature, more)                                                                  \
    {                                                                                              \
        (signature), 1 << 16 | LINE_BYTES / 8 << 8,                                                \
            bit_SSE3 | bit_SSSE3 | bit_FMA | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 |            \
                bit_MOVBE | bit_POPCNT | bit_XSAVE | bit_AVX | bit_F16C | BIT_HYPERVISOR | (more), \
            BIT_FPU | BIT_DE | BIT_PSE | BIT_TSC | BIT_MSR | BIT_PAE | bit_CMPXCHG8B | BIT_PGE |   \
                bit_CMOV | BIT_PAT | BIT_CLFLUSH | bit_MMX | bit_FXSAVE | bit_SSE | bit_SSE2       \
    }
#define MORE_FEATURES(more)                                                                        \
    { 0, bit_BMI | bit_AVX2 | bit_BMI2 | BIT_ERMS | (more) }
#define EXTENDED_FEATURES(more)                                                                    \
    { 0, 0, bit_LAHF_LM | bit_LZCNT, BIT_SYSCALL | BIT_NX | BIT_RDTSCP | bit_LM | (more) }

/* Sets of models. */
enum {
    SOFT_2 = 1 << CPU_MODEL_SOFT,
    SOFT_1 = 1 << CPU_MODEL_SOFT_1,
    SOFT = SOFT_1 | SOFT_2,
    KVM_INTEL = 1 << CPU_MODEL_KVM_INTEL,
    AMD = 1 << CPU_MODEL_KVM_AMD,
    INTEL = SOFT | KVM_INTEL,
    KVM = KVM_INTEL | AMD,
    ALL = INTEL | AMD,
};

enum { ANY = CPUID_ANY_SUBLEAF };

static const struct {
    unsigned models;
    struct cpuid_leaf leaf;
} leaves[] = {
    {INTEL, {0, ANY, {LEAF_XSAVE, TEXT("Genu"), TEXT("ntel"), TEXT("ineI")}}},
    {AMD, {0, ANY, {LEAF_XSAVE, TEXT("Auth"), TEXT("cAMD"), TEXT("enti")}}},
    {SOFT_2, {LEAF_FEATURES, ANY, FEATURES(HASWELL, bit_RDRND | bit_AES | bit_PCLMUL)}},
    {SOFT_1, {LEAF_FEATURES, ANY, FEATURES(HASWELL, bit_RDRND)}},
    {KVM_INTEL, {LEAF_FEATURES, ANY, FEATURES(HASWELL, 0)}},
    {AMD, {LEAF_FEATURES, ANY, FEATURES(ZEN, 0)}},
    {INTEL, {2, ANY, {0xff01}}}, /* "see leaf 4" */
    {INTEL, {4, 0, CACHE(CACHE_DATA, 1, 8, 32)}},
    {INTEL, {4, 1, CACHE(CACHE_CODE, 1, 8, 32)}},
    {INTEL, {4, 2, CACHE(CACHE_BOTH, 2, 8, 256)}},
    {INTEL, {4, 3, CACHE(CACHE_BOTH, 3, 16, 8192)}},
    {SOFT_2, {LEAF_MORE_FEATURES, 0, MORE_FEATURES(bit_SHA | bit_ADX | bit_FSGSBASE)}},
    {SOFT_1 | KVM, {LEAF_MORE_FEATURES, 0, MORE_FEATURES(0)}},
    {ALL, {LEAF_XSAVE, 0, {XCR0_ALL, LEGACY_STATE_BYTES, LEGACY_STATE_BYTES + AVX_STATE_BYTES}}},
    {ALL, {LEAF_XSAVE, 2, {AVX_STATE_BYTES, LEGACY_STATE_BYTES}}},
    {ALL, {LEAF_HYPERVISOR, ANY, {LEAF_HYPERVISOR, TEXT("Rewi"), TEXT("ndRe"), TEXT("wind")}}},
    {ALL, {LEAF_EXTENDED, ANY, {LAST_EXTENDED}}},
    {SOFT, {0x80000001, ANY, EXTENDED_FEATURES(BIT_GIGABYTE_PAGES)}},
    {KVM, {0x80000001, ANY, EXTENDED_FEATURES(0)}},
    {ALL, {0x80000002, ANY, {TEXT("Rewi"), TEXT("nd x"), TEXT("86-6"), TEXT("4-v3")}}},
    {AMD, {0x80000005, ANY, {0, 0, AMD_FIRST_CACHE(8, 32), AMD_FIRST_CACHE(4, 64)}}},
    {INTEL, {0x80000006, ANY, {0, 0, 256 << 16 | 6 << 12 | LINE_BYTES}}}, /* level 2 again */
    /* 512 KiB with 8 ways, and 8 MiB with 16. */
    {AMD,
     {0x80000006, ANY, {0, 0, 512 << 16 | 6 << 12 | LINE_BYTES, 16 << 18 | 8 << 12 | LINE_BYTES}}},
    {ALL, {0x80000007, ANY, {0, 0, 0, BIT_INVARIANT_TSC}}},
    {ALL, {LAST_EXTENDED, ANY, {48 << 8 | PHYSICAL_BITS}}},
};

_Static_assert(ARRAY_LENGTH(leaves) <= CPUID_MAX_LEAVES, "callers have room for all");

static const char *const names[] = {
    [CPU_MODEL_SOFT] = "x86-64-v3:2",
    [CPU_MODEL_SOFT_1] = "x86-64-v3:1",
    [CPU_MODEL_KVM_INTEL] = "kvm-intel:1",
    [CPU_MODEL_KVM_AMD] = "kvm-amd:1",
};

const char *cpu_model_name(enum cpu_model model) {
    return names[model];
}

bool cpu_model_find(enum cpu_model *out, const char *name) {
    for (enum cpu_model model = 0; model < ARRAY_LENGTH(names); model++) {
        if (strcmp(names[model], name) == 0) {
            *out = model;
            return true;
        }
    }
    return false;
}

size_t cpu_model_leaves(enum cpu_model model, struct cpuid_leaf out[CPUID_MAX_LEAVES]) {
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(leaves); i++)
        if (leaves[i].models >> model & 1)
            out[count++] = leaves[i].leaf;
    return count;
}

static bool is_in_range(uint32_t number) {
    return number <= LEAF_XSAVE || number == LEAF_HYPERVISOR ||
           (number >= LEAF_EXTENDED && number <= LAST_EXTENDED);
}

struct cpuid_leaf cpu_model_answer(enum cpu_model model, uint32_t number, uint32_t subleaf,
                                   uint64_t cr4, uint64_t xcr0) {
    /* KVM answers for an Intel guest as Intel's CPUs do. */
    if (model == CPU_MODEL_KVM_INTEL && !is_in_range(number))
        number = LEAF_XSAVE;
    struct cpuid_leaf found = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(leaves); i++) {
        const struct cpuid_leaf *leaf = &leaves[i].leaf;
        if ((leaves[i].models >> model & 1) && leaf->number == number &&
            (leaf->subleaf == ANY || (uint32_t)leaf->subleaf == subleaf))
            found = *leaf;
    }
    if (number == LEAF_FEATURES && (cr4 & CR4_OSXSAVE))
        found.values[2] |= bit_OSXSAVE;
    if (number == LEAF_XSAVE && subleaf == 0 && (xcr0 & XCR0_AVX))
        found.values[1] += AVX_STATE_BYTES;
    return found;
}

/* From ecx of LEAF_FEATURES and ebx of LEAF_MORE_FEATURES. */
static unsigned extensions_in(uint32_t features, uint32_t more) {
    return (features & bit_AES ? CPU_AES : 0) | (features & bit_PCLMUL ? CPU_PCLMULQDQ : 0) |
           (more & bit_SHA ? CPU_SHA : 0) | (more & bit_ADX ? CPU_ADX : 0) |
           (more & bit_FSGSBASE ? CPU_FSGSBASE : 0);
}

unsigned cpu_model_extensions(enum cpu_model model) {
    return extensions_in(cpu_model_answer(model, LEAF_FEATURES, 0, 0, 0).values[2],
                         cpu_model_answer(model, LEAF_MORE_FEATURES, 0, 0, 0).values[1]);
}

unsigned cpu_host_extensions(void) {
    uint32_t features[4], more[4];
    __cpuid(LEAF_FEATURES, features[0], features[1], features[2], features[3]);
    __cpuid_count(LEAF_MORE_FEATURES, 0, more[0], more[1], more[2], more[3]);
    return extensions_in(features[2], more[1]);
}
