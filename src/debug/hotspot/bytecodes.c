#include "debug/hotspot/bytecodes.h"

#include <string.h>

enum {
    ICONST_0 = 3,
    ILOAD = 21,
    ILOAD_0 = 26,
    ALOAD_0 = 42,
    IINC = 132,
    TABLESWITCH = 170,
    LOOKUPSWITCH = 171,
    GETFIELD = 180,
    PUTFIELD = 181,
    INVOKEVIRTUAL = 182,
    WIDE = 196,
    MULTIANEWARRAY = 197,
    FIRST_REWRITTEN = 203,
};

/* Each row is for as many opcodes as it has digits, which are the slots that they take and give. */
static const struct {
    uint8_t first, length;
    enum bytecode_kind kind;
    const char *pops, *pushes;
} opcodes[] = {
    {0, 1, BYTECODE_OTHER, "00", "01"},
    {2, 1, BYTECODE_INTEGER, "0000000", "1111111"},
    {9, 1, BYTECODE_OTHER, "0000000", "2211122"},
    {16, 2, BYTECODE_INTEGER, "0", "1"},
    {17, 3, BYTECODE_INTEGER, "0", "1"},
    {18, 2, BYTECODE_OTHER, "0", "1"},
    {19, 3, BYTECODE_OTHER, "00", "12"},
    {ILOAD, 2, BYTECODE_LOAD, "00000", "12121"},
    {ILOAD_0, 1, BYTECODE_LOAD, "00000000000000000000", "11112222111122221111"},
    {46, 1, BYTECODE_LOAD_ELEMENT, "22222222", "12121111"},
    {54, 2, BYTECODE_OTHER, "12121", "00000"},
    {59, 1, BYTECODE_OTHER, "11112222111122221111", "00000000000000000000"},
    {79, 1, BYTECODE_STORE_ELEMENT, "34343333", "00000000"},
    {87, 1, BYTECODE_OTHER, "12", "00"},
    {89, 1, BYTECODE_COPY, "123234", "111222"},
    {95, 1, BYTECODE_OTHER, "224242424242424242424", "212121212121212121212"},
    {116, 1, BYTECODE_OTHER, "1212232323242424", "1212121212121212"},
    {IINC, 3, BYTECODE_OTHER, "0", "0"},
    {133, 1, BYTECODE_OTHER, "11122211122211142244", "21211212212111111111"},
    {153, 3, BYTECODE_BRANCH, "11111122222222", "00000000000000"},
    {167, 3, BYTECODE_JUMP, "0", "0"},
    {168, 3, BYTECODE_BRANCH, "0", "0"},
    {169, 2, BYTECODE_EXIT, "0", "0"},
    {TABLESWITCH, 1, BYTECODE_SWITCH, "11", "00"},
    {172, 1, BYTECODE_EXIT, "121210", "000000"},
    {178, 3, BYTECODE_GET_STATIC, "0", "0"},
    {179, 3, BYTECODE_PUT_STATIC, "0", "0"},
    {GETFIELD, 3, BYTECODE_GET_FIELD, "0", "0"},
    {PUTFIELD, 3, BYTECODE_PUT_FIELD, "0", "0"},
    {INVOKEVIRTUAL, 3, BYTECODE_CALL, "00", "00"},
    {184, 3, BYTECODE_CALL_STATIC, "0", "0"},
    {185, 5, BYTECODE_CALL, "0", "0"},
    {186, 5, BYTECODE_CALL_DYNAMIC, "0", "0"},
    {187, 3, BYTECODE_OTHER, "0", "1"},
    {188, 2, BYTECODE_OTHER, "1", "1"},
    {189, 3, BYTECODE_OTHER, "1", "1"},
    {190, 1, BYTECODE_OTHER, "1", "1"},
    {191, 1, BYTECODE_EXIT, "1", "0"},
    {192, 3, BYTECODE_OTHER, "0", "0"},
    {193, 3, BYTECODE_OTHER, "1", "1"},
    {194, 1, BYTECODE_LOCK, "1", "0"},
    {195, 1, BYTECODE_UNLOCK, "1", "0"},
    {MULTIANEWARRAY, 4, BYTECODE_OTHER, "0", "1"},
    {198, 3, BYTECODE_BRANCH, "11", "00"},
    {200, 5, BYTECODE_JUMP, "0", "0"},
    {201, 5, BYTECODE_BRANCH, "0", "0"},
};

/* What each of HotSpot's own opcodes was in the class file. Those that stand for two leave the
 * second in place. */
static const uint8_t originals[] = {
    GETFIELD, GETFIELD, GETFIELD,      GETFIELD,      GETFIELD,     GETFIELD,     GETFIELD,
    GETFIELD, PUTFIELD, PUTFIELD,      PUTFIELD,      PUTFIELD,     PUTFIELD,     PUTFIELD,
    PUTFIELD, PUTFIELD, PUTFIELD,      ALOAD_0,       ALOAD_0,      ALOAD_0,      ALOAD_0,
    ILOAD,    ILOAD,    ILOAD,         INVOKEVIRTUAL, LOOKUPSWITCH, LOOKUPSWITCH, 18,
    19,       177,      INVOKEVIRTUAL, GETFIELD,      PUTFIELD,     ALOAD_0,      ILOAD,
};

static bool look_up(unsigned opcode, struct bytecode *out) {
    for (size_t i = 0; i < ARRAY_LENGTH(opcodes); i++) {
        size_t column = opcode - opcodes[i].first;
        if (opcode < opcodes[i].first || column >= strlen(opcodes[i].pops))
            continue;
        *out = (struct bytecode){opcodes[i].kind, opcodes[i].length,
                                 (uint32_t)(opcodes[i].pops[column] - '0'),
                                 .pushes = (uint32_t)(opcodes[i].pushes[column] - '0')};
        return true;
    }
    return false;
}

static int64_t signed_at(const uint8_t *code, size_t size) {
    int64_t number = size ? (int8_t)*code : 0;
    for (size_t i = 1; i < size; i++)
        number = number * 256 + code[i];
    return number;
}

/* Its table is aligned, and begins with the default target. */
static uint64_t switch_length(const uint8_t *code, size_t size, uint32_t index, bool is_table) {
    enum { NUMBER = 4 };
    size_t start = (index + NUMBER) & ~(size_t)(NUMBER - 1);
    size_t header = is_table ? 3 * NUMBER : 2 * NUMBER;
    if (start + header > size)
        return size + 1;
    int64_t first = signed_at(code + start + NUMBER, NUMBER);
    int64_t numbers =
        is_table ? signed_at(code + start + 2 * NUMBER, NUMBER) - first + 1 : 2 * first;
    return numbers < 0 ? size + 1 : start + header + (uint64_t)numbers * NUMBER - index;
}

/* HotSpot puts the indexes that it rewrites in the machine's order. */
static int64_t operand_of(const uint8_t *at, uint32_t index, unsigned opcode,
                          const struct bytecode *bytecode) {
    size_t size = bytecode->length - 1;
    int32_t native = 0;
    if (bytecode_names_member(bytecode)) {
        memcpy(&native, at + 1, bytecode->kind == BYTECODE_CALL_DYNAMIC ? size : sizeof(uint16_t));
        return native < 0 ? ~native : native;
    }
    if (bytecode->kind == BYTECODE_BRANCH || bytecode->kind == BYTECODE_JUMP)
        return index + signed_at(at + 1, size);
    if (bytecode->kind == BYTECODE_INTEGER)
        return size ? signed_at(at + 1, size) : (int)opcode - ICONST_0;
    if (bytecode->kind == BYTECODE_LOAD && !size)
        return (opcode - ILOAD_0) % 4;
    return size == 1 ? at[1] : size == 2 ? (uint16_t)signed_at(at + 1, size) : 0;
}

bool bytecode_decode(const uint8_t *code, size_t size, uint32_t index, struct bytecode *out) {
    bool wide = index < size && code[index] == WIDE;
    if (index + wide >= size)
        return false;
    const uint8_t *at = code + index + wide;
    unsigned opcode =
        *at - (size_t)FIRST_REWRITTEN < sizeof originals ? originals[*at - FIRST_REWRITTEN] : *at;
    if (!look_up(opcode, out) || (wide && out->length != 2 && opcode != IINC))
        return false;
    uint64_t length = out->kind == BYTECODE_SWITCH
                          ? switch_length(code, size, index, opcode == TABLESWITCH)
                          : out->length + (wide ? out->length - 1 : 0);
    if (length > size - index - wide)
        return false;
    out->length = (uint32_t)length;
    out->operand = operand_of(at, index, opcode, out);
    out->pops = opcode == MULTIANEWARRAY ? at[3] : out->pops;
    out->length += wide;
    return true;
}

void bytecode_read_all(const struct jvm *jvm, struct address_range code, struct buffer *out) {
    size_t size = code.end - code.start;
    jvm_read(jvm, code.start, buffer_extend(out, size), size);
}

/* The cache had one kind of entry at first, and has had a table for each kind since JDK 22. */
static uint64_t pool_index(const struct jvm *jvm, uint64_t cache, const struct bytecode *bytecode) {
    static const struct {
        enum vm_name table, size, index;
    } tables[] = {
        {VM_CACHE_FIELDS, VM_CACHE_FIELD_SIZE, VM_CACHE_FIELD_INDEX},
        {VM_CACHE_METHODS, VM_CACHE_METHOD_SIZE, VM_CACHE_METHOD_INDEX},
        {VM_CACHE_DYNAMICS, VM_CACHE_DYNAMIC_SIZE, VM_CACHE_DYNAMIC_INDEX},
    };
    size_t kind = (bytecode->kind >= BYTECODE_CALL) + (bytecode->kind == BYTECODE_CALL_DYNAMIC);
    uint64_t number = (uint64_t)bytecode->operand;
    if (jvm_has(jvm, tables[kind].table))
        return jvm_member(jvm,
                          jvm_array_at(jvm, jvm_member(jvm, cache, tables[kind].table), number,
                                       jvm_constant(jvm, tables[kind].size)),
                          tables[kind].index);
    uint64_t entry =
        cache + jvm_constant(jvm, VM_CACHE_SIZE) + number * jvm_constant(jvm, VM_CACHE_ENTRY_SIZE);
    return (uint16_t)jvm_member(jvm, entry, VM_CACHE_ENTRY_INDICES);
}

/* Entries of the pool that refer to two others have an index in each half of their low word. */
static uint16_t high_half(uint64_t entry) {
    return (uint16_t)(entry >> 16);
}

bool bytecode_member(struct jvm *jvm, const struct java_method *method,
                     const struct bytecode *bytecode, struct member_reference *out) {
    uint64_t pool = method->pool;
    uint64_t reference = pool_entry(jvm, pool, pool_index(jvm, method->pool_cache, bytecode));
    uint64_t name_and_type = pool_entry(jvm, pool, high_half(reference));
    *out = (struct member_reference){"", pool_text(jvm, pool, (uint16_t)name_and_type),
                                     .descriptor = pool_text(jvm, pool, high_half(name_and_type))};
    if (bytecode->kind != BYTECODE_CALL_DYNAMIC) {
        uint64_t class = pool_entry(jvm, pool, (uint16_t)reference);
        uint64_t resolved = jvm_member(jvm, pool, VM_POOL_CLASSES);
        out->class_name = pool_text(jvm, pool, high_half(class));
        out->class =
            class_at(jvm, jvm_word(jvm, jvm_array_at(jvm, resolved, (uint16_t) class, JVM_WORD)));
    }
    return *out->name && *out->descriptor;
}
