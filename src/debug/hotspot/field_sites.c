#include "debug/hotspot/field_sites.h"

#include "debug/hotspot/bytecodes.h"
#include "engine/x86.h"

#include <string.h>

enum {
    MAX_SCOPES = 16,
    MAX_INLINED_SIZE = 325, /* HotSpot's FreqInlineSize */
    MAX_STEPS = 1 << 12,
    MAX_STRETCH = 512,
};

struct field_search {
    struct jvm *jvm;
    uint32_t offset;
    bool writes;
    size_t steps;
    size_t skips;    /* how many such accesses are still to come before the one that is wanted */
    uint64_t passed; /* the address of a call that has returned, or 0 */
};

static bool is_store(const uint8_t *opcode, unsigned extension) {
    enum { ESCAPE = 0x0f, COMPARE = 7 };
    if (*opcode == ESCAPE)
        return opcode[1] == 0x11 || opcode[1] == 0x7e || opcode[1] == 0xd6;
    if (*opcode == 0x80 || *opcode == 0x81 || *opcode == 0x83)
        return extension != COMPARE;
    return (*opcode < 0x38 && *opcode % 8 < 2) || (*opcode >= 0x86 && *opcode <= 0x89) ||
           *opcode == 0xc6 || *opcode == 0xc7 || *opcode >= 0xfe;
}

/* Whether the opcode is one of those with an operand in memory that the compilers use for fields.
 */
static bool has_operand(const uint8_t *opcode) {
    static const char plain[] = "\x63\x80\x81\x83\x85\x87\x88\x89\x8a\x8b\xc6\xc7\xf6\xf7\xfe\xff";
    static const char escaped[] = "\x10\x11\x12\x58\x59\x5c\x6e\x7e\xaf\xb6\xb7\xbe\xbf\xd6";
    return *opcode == 0x0f ? memchr(escaped, opcode[1], sizeof escaped - 1) != NULL
                           : (*opcode < 0x40 && *opcode % 8 < 4) ||
                                 memchr(plain, *opcode, sizeof plain - 1) != NULL;
}

/* A field is at a displacement from a register, or from r12 and a scaled compressed reference.
 * Returns the address of that operand, or 0. */
static uint64_t decode(struct field_search *search, uint64_t pc) {
    enum { REX = 0x40, VEX = 0xc5, WITH_SIB = 4, BYTE_FORM = 1, DWORD_FORM = 2 };
    enum { STACK = 4, HEAP_BASE = 12, THREAD = 15 };
    uint8_t code[16];
    jvm_read(search->jvm, pc, code, sizeof code);
    uint8_t *at = code + (*code == 0x66 || *code == 0xf2 || *code == 0xf3);
    unsigned high = (*at & 0xf0) == REX ? (*at++ & REX_B) * 8U : 0;
    if (*at == VEX)
        *++at = 0x0f;
    const uint8_t *operand = at + 1 + (*at == 0x0f);
    unsigned form = *operand >> 6;
    bool has_sib = *operand % 8 == WITH_SIB;
    unsigned base = operand[has_sib] % 8 + high;
    if (!has_operand(at) || (form != BYTE_FORM && form != DWORD_FORM) || base == STACK ||
        base == THREAD || (has_sib && base != HEAP_BASE))
        return 0;
    memcpy(&search->offset, operand + 1 + has_sib, form == BYTE_FORM ? 1 : sizeof search->offset);
    search->writes = is_store(at, *operand / 8 % 8);
    return pc + (uint64_t)(operand - code);
}

/* Code cannot be decoded backwards, so every byte is tried as an instruction's first. */
static size_t count_earlier(const struct field_search *search, uint64_t start, uint64_t pc) {
    size_t count = 0;
    for (uint64_t at = pc - start < MAX_STRETCH ? start : pc - MAX_STRETCH; at < pc; at++) {
        struct field_search other = {.jvm = search->jvm};
        uint64_t operand = decode(&other, at);
        if (operand && operand < pc && other.offset == search->offset &&
            other.writes == search->writes) {
            count++;
            at = operand;
        }
    }
    return count;
}

static bool search_method(struct field_search *search, const struct java_method *method,
                          uint32_t from, uint32_t to, struct field_site *out);

/* Whether it is the access, or calls a small method that has it. That is added to *out. */
static bool leads_to_access(struct field_search *search, const struct java_method *method,
                            const struct bytecode *bytecode, struct field_site *out) {
    enum bytecode_kind kind = bytecode->kind;
    struct member_reference member;
    if (!bytecode_names_member(bytecode) || search->steps++ > MAX_STEPS ||
        !bytecode_member(search->jvm, method, bytecode, &member))
        return false;
    if (kind < BYTECODE_CALL) {
        const struct java_field *field = class_field(search->jvm, member.class, member.name);
        return field && field->offset == search->offset &&
               search->writes == (kind == BYTECODE_PUT_FIELD || kind == BYTECODE_PUT_STATIC) &&
               search->skips-- == 0;
    }
    const struct java_method *callee =
        out->count < FIELD_SITE_MAX_CALLS
            ? method_named(search->jvm, member.class, member.name, member.descriptor)
            : NULL;
    return callee && callee->code.end - callee->code.start <= MAX_INLINED_SIZE &&
           search_method(search, callee, 0, UINT32_MAX, out);
}

/* Takes the first among the bytecodes with these indexes, both included. */
static bool search_method(struct field_search *search, const struct java_method *method,
                          uint32_t from, uint32_t to, struct field_site *out) {
    AUTO_BUFFER struct buffer code = {0};
    struct bytecode bytecode;
    bytecode_read_all(search->jvm, method->code, &code);
    size_t level = out->count++;
    out->calls[level].method = method;
    for (uint32_t index = from;
         index <= to && bytecode_decode(code.data, code.size, index, &bytecode);
         index += bytecode.length) {
        out->calls[level].index = index;
        if (method->code.start + index != search->passed &&
            leads_to_access(search, method, &bytecode, out))
            return true;
    }
    out->count = level;
    return false;
}

/* Innermost first. */
static size_t read_scopes(struct jvm *jvm, const struct code_blob *blob, uint32_t number,
                          struct scope *out) {
    size_t count = 0;
    for (; number && count < MAX_SCOPES && scope_read(jvm, blob, number, &out[count]); count++)
        number = out[count].caller;
    return number ? 0 : count;
}

/* The code between two points is taken to be the bytecodes between them: the rest of the methods
 * that only the first is in, a part of the innermost that both are in, and the starts of those that
 * only the second is in. */
static bool search_between(struct field_search search, const struct code_blob *blob,
                           struct code_point previous, struct code_point next,
                           struct field_site *out) {
    struct jvm *jvm = search.jvm;
    size_t skips = search.skips;
    struct scope before[MAX_SCOPES];
    struct scope after[MAX_SCOPES];
    size_t left = read_scopes(jvm, blob, previous.scope, before);
    size_t right = read_scopes(jvm, blob, next.scope, after);
    while (left > 1 && right > 1 && before[left - 1].index == after[right - 1].index &&
           before[left - 2].method == after[right - 2].method) {
        left--;
        right--;
    }
    for (size_t i = 0; i < left; i++) {
        bool ends = i + 1 == left && right && after[right - 1].index >= before[i].index;
        if (i || code_follows_call(jvm, previous.pc))
            search.passed = before[i].method->code.start + before[i].index;
        *out = (struct field_site){.outer = before[i].caller};
        if (search_method(&search, before[i].method, before[i].index,
                          ends ? after[right - 1].index : UINT32_MAX, out))
            return true;
    }
    search.skips = skips;
    for (size_t i = right; i-- > 0;) {
        *out = (struct field_site){.outer = after[i].caller};
        if (search_method(&search, after[i].method, 0, after[i].index, out))
            return true;
    }
    search.skips = skips;
    *out = (struct field_site){0};
    return search_method(&search, blob->method, 0, UINT32_MAX, out);
}

bool field_site_find(struct jvm *jvm, const struct code_blob *blob, uint64_t pc,
                     struct field_site *out) {
    struct field_search first = {.jvm = jvm};
    struct code_point next;
    struct code_point previous;
    if (!decode(&first, pc))
        return false;
    code_blob_points_around(jvm, blob, pc + 1, &next, &previous);
    struct field_search later = first;
    later.skips = count_earlier(&first, previous.pc ?: blob->code.start, pc);
    return (later.skips && search_between(later, blob, previous, next, out)) ||
           search_between(first, blob, previous, next, out);
}
