/* Names for the architecture's numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum x86_register {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    NO_REGISTER
};

enum x86_segment {
    SEGMENT_ES,
    SEGMENT_CS,
    SEGMENT_SS,
    SEGMENT_DS,
    SEGMENT_FS,
    SEGMENT_GS,
    SEGMENTS
};

enum x86_flag {
    FLAG_CF = 1 << 0,
    FLAG_ALWAYS = 1 << 1,
    FLAG_PF = 1 << 2,
    FLAG_AF = 1 << 4,
    FLAG_ZF = 1 << 6,
    FLAG_SF = 1 << 7,
    FLAG_TF = 1 << 8,
    FLAG_IF = 1 << 9,
    FLAG_DF = 1 << 10,
    FLAG_OF = 1 << 11,
    FLAG_IOPL = 3 << 12,
    FLAG_NT = 1 << 14,
    FLAG_RF = 1 << 16,
    FLAG_AC = 1 << 18,
    FLAG_ID = 1 << 21,

    FLAGS_STATUS = FLAG_CF | FLAG_PF | FLAG_AF | FLAG_ZF | FLAG_SF | FLAG_OF,
    FLAGS_USER = FLAGS_STATUS | FLAG_TF | FLAG_DF | FLAG_NT | FLAG_AC | FLAG_ID,
    FLAGS_ALL = FLAGS_USER | FLAG_IF | FLAG_IOPL | FLAG_RF,
};

/* The low four bits of Jcc, SETcc and CMOVcc. An odd condition is the even one negated. */
enum x86_condition {
    IF_OVERFLOW = 0x0,
    IF_BELOW = 0x2,
    IF_NOT_BELOW = 0x3,
    IF_EQUAL = 0x4,
    IF_NOT_EQUAL = 0x5,
    IF_NOT_ABOVE = 0x6,
    IF_ABOVE = 0x7,
    IF_SIGN = 0x8,
    IF_PARITY = 0xa,
    IF_LESS = 0xc,
    IF_NOT_GREATER = 0xe,
    CONDITIONS = 0x10,
};

enum x86_vector {
    VECTOR_DIVIDE = 0,
    VECTOR_DEBUG = 1,
    VECTOR_BREAKPOINT = 3,
    VECTOR_INVALID_OPCODE = 6,
    VECTOR_DOUBLE_FAULT = 8,
    VECTOR_INVALID_TSS = 10,
    VECTOR_NOT_PRESENT = 11,
    VECTOR_STACK = 12,
    VECTOR_PROTECTION = 13,
    VECTOR_PAGE_FAULT = 14,
    VECTOR_X87 = 16,
    VECTOR_SIMD = 19,
};

enum x86_control {
    CR0_PE = 1 << 0,
    CR0_ET = 1 << 4,
    CR0_WP = 1 << 16,
    CR4_TSD = 1 << 2,
    CR4_PAE = 1 << 5,
    CR4_FSGSBASE = 1 << 16,
    CR4_OSXSAVE = 1 << 18,
    EFER_SCE = 1 << 0,
    EFER_LONG_MODE = 1 << 8 | 1 << 10,
    EFER_NXE = 1 << 11,
    XCR0_X87 = 1 << 0,
    XCR0_SSE = 1 << 1,
    XCR0_AVX = 1 << 2,
    XCR0_ALL = XCR0_X87 | XCR0_SSE | XCR0_AVX,
    MXCSR_DEFAULT = 0x1f80,
    MXCSR_MASK = 0xffff,
};

#define CR0_PG (1U << 31)

enum {
    DR6_BREAKPOINTS = 0xf,
    DR6_SINGLE_STEP = 1 << 14,
    DR7_ENABLED = 0xff,
    DR7_ALWAYS = 1 << 10,
};
#define DR6_ALWAYS 0xffff0ff0U

enum x86_prefix {
    PREFIX_FS = 0x64,
    PREFIX_GS = 0x65,
    PREFIX_OPERAND_SIZE = 0x66,
    PREFIX_ADDRESS_SIZE = 0x67,
    PREFIX_VEX3 = 0xc4,
    PREFIX_VEX2 = 0xc5,
    PREFIX_LOCK = 0xf0,
    PREFIX_REPNE = 0xf2,
    PREFIX_REP = 0xf3,
    PREFIX_REX = 0x40,
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

enum x86_map { MAP_ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A };

enum {
    PAGE_SHIFT = 12,
    PAGE_BYTES = 1 << PAGE_SHIFT,
    PHYSICAL_BITS = 40,
    MAX_INSTRUCTION_BYTES = 15,
};

enum { PAGING_LEVELS = 4, PAGING_INDEX_BITS = 9 };

enum x86_page_entry {
    ENTRY_PRESENT = 1 << 0,
    ENTRY_WRITABLE = 1 << 1,
    ENTRY_USER = 1 << 2,
    ENTRY_ACCESSED = 1 << 5,
    ENTRY_DIRTY = 1 << 6,
    ENTRY_LARGE = 1 << 7,
};

#define ENTRY_NO_EXECUTE (1ULL << 63)
#define ENTRY_ADDRESS 0x000ffffffffff000ULL

/* Everything that comes before the ModRM byte, except register numbers. */
struct encoding {
    uint8_t opcode;
    uint8_t map;
    uint8_t repeat;  /* PREFIX_REP, PREFIX_REPNE or 0 */
    bool size16 : 1; /* PREFIX_OPERAND_SIZE */
    bool wide : 1;   /* REX.W or VEX.W */
    bool vex : 1;    /* the two prefixes above are then VEX.pp */
    bool vector256 : 1;
    bool rex : 1; /* has a REX prefix even if no bit of it is set, as SPL to DIL need */
};

static inline uint64_t page_of(uint64_t address) {
    return address & ~(uint64_t)(PAGE_BYTES - 1);
}

static inline uint32_t page_offset(uint64_t address) {
    return address & (PAGE_BYTES - 1);
}

static inline uint32_t page_room(uint64_t address) {
    return PAGE_BYTES - page_offset(address);
}

static inline unsigned paging_shift(unsigned level) {
    return PAGE_SHIFT + PAGING_INDEX_BITS * (level - 1);
}

static inline uint64_t paging_entry_place(uint64_t table, uint64_t address, unsigned level) {
    uint64_t index = address >> paging_shift(level) & ((1 << PAGING_INDEX_BITS) - 1);
    return table + index * sizeof(uint64_t);
}

static inline int64_t sign_extend(uint64_t value, unsigned bytes) {
    return (int64_t)(value << (64 - 8 * bytes)) >> (64 - 8 * bytes);
}

static inline uint64_t zero_extend(uint64_t value, unsigned bytes) {
    return value & (UINT64_MAX >> (64 - 8 * bytes));
}

static inline bool is_canonical(uint64_t address) {
    return (uint64_t)sign_extend(address, 6) == address;
}
