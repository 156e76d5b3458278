/* What the CPU says it is. The C library and the compilers' run-time checks ignore the features
 * of a vendor that they do not know, so it takes the name and model number of Intel's first
 * x86-64-v3 CPU. */
#include "engine/soft/emulate.h"

#include <cpuid.h>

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
    LEAF_XSAVE = 0xd,
    ANY_SUBLEAF = -1,
    SIGNATURE = 0x306c3, /* family 6, model 60, stepping 3 */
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

struct leaf {
    uint32_t number;
    int subleaf;
    uint32_t values[4]; /* eax, ebx, ecx, edx */
};

bool emulate_cpuid(struct soft *engine, const struct instruction *insn UNUSED) {
    static const struct leaf leaves[] = {
        {0, ANY_SUBLEAF, {LEAF_XSAVE, TEXT("Genu"), TEXT("ntel"), TEXT("ineI")}},
        {LEAF_FEATURES,
         ANY_SUBLEAF,
         {SIGNATURE, 1 << 16 | LINE_BYTES / 8 << 8,
          bit_SSE3 | bit_SSSE3 | bit_FMA | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 | bit_MOVBE |
              bit_POPCNT | bit_XSAVE | bit_AVX | bit_F16C | bit_RDRND | BIT_HYPERVISOR,
          BIT_FPU | BIT_DE | BIT_PSE | BIT_TSC | BIT_MSR | BIT_PAE | bit_CMPXCHG8B | BIT_PGE |
              bit_CMOV | BIT_PAT | BIT_CLFLUSH | bit_MMX | bit_FXSAVE | bit_SSE | bit_SSE2}},
        {2, ANY_SUBLEAF, {0xff01}}, /* "see leaf 4" */
        {4, 0, CACHE(CACHE_DATA, 1, 8, 32)},
        {4, 1, CACHE(CACHE_CODE, 1, 8, 32)},
        {4, 2, CACHE(CACHE_BOTH, 2, 8, 256)},
        {4, 3, CACHE(CACHE_BOTH, 3, 16, 8192)},
        {7, 0, {0, bit_BMI | bit_AVX2 | bit_BMI2 | BIT_ERMS}},
        {LEAF_XSAVE, 0, {XCR0_ALL, LEGACY_STATE_BYTES, LEGACY_STATE_BYTES + AVX_STATE_BYTES}},
        {LEAF_XSAVE, 2, {AVX_STATE_BYTES, LEGACY_STATE_BYTES}},
        {0x40000000, ANY_SUBLEAF, {0x40000000, TEXT("Rewi"), TEXT("ndRe"), TEXT("wind")}},
        {0x80000000, ANY_SUBLEAF, {0x80000008}},
        {0x80000001,
         ANY_SUBLEAF,
         {0, 0, bit_LAHF_LM | bit_LZCNT,
          BIT_SYSCALL | BIT_NX | BIT_GIGABYTE_PAGES | BIT_RDTSCP | bit_LM}},
        {0x80000002, ANY_SUBLEAF, {TEXT("Rewi"), TEXT("nd x"), TEXT("86-6"), TEXT("4-v3")}},
        {0x80000006, ANY_SUBLEAF, {0, 0, 256 << 16 | 6 << 12 | LINE_BYTES}}, /* level 2 again */
        {0x80000007, ANY_SUBLEAF, {0, 0, 0, BIT_INVARIANT_TSC}},
        {0x80000008, ANY_SUBLEAF, {48 << 8 | PHYSICAL_BITS}},
    };
    struct cpu *cpu = engine->cpu;
    uint32_t number = (uint32_t)cpu->general[RAX];
    uint32_t subleaf = (uint32_t)cpu->general[RCX];
    struct leaf found = {0};
    for (const struct leaf *leaf = leaves; leaf < leaves + ARRAY_LENGTH(leaves); leaf++)
        if (leaf->number == number &&
            (leaf->subleaf == ANY_SUBLEAF || (uint32_t)leaf->subleaf == subleaf))
            found = *leaf;
    if (number == LEAF_FEATURES && (cpu->cr4 & CR4_OSXSAVE))
        found.values[2] |= bit_OSXSAVE;
    if (number == LEAF_XSAVE && subleaf == 0 && (cpu->xcr0 & XCR0_AVX))
        found.values[1] += AVX_STATE_BYTES;
    cpu->general[RAX] = found.values[0];
    cpu->general[RBX] = found.values[1];
    cpu->general[RCX] = found.values[2];
    cpu->general[RDX] = found.values[3];
    return true;
}
