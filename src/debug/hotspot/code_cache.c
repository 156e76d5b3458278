#include "debug/hotspot/code_cache.h"

#include <string.h>

enum { MAX_HEAPS = 8, MAX_HOPS = 1 << 16, MAX_MONITORS = 256, MAX_POINTS_SKIPPED = 16 };

/* Each segment's byte in the map says how many segments to go back towards its block's start. */
static uint64_t find_in_heap(const struct jvm *jvm, uint64_t heap, uint64_t pc) {
    enum { FREE = 0xff };
    uint64_t memory = heap + jvm_constant(jvm, VM_CODE_HEAP_MEMORY);
    uint64_t low = jvm_member(jvm, memory, VM_SPACE_LOW);
    if (pc < low || pc >= jvm_member(jvm, memory, VM_SPACE_HIGH))
        return 0;
    uint64_t map = jvm_member(jvm, heap + jvm_constant(jvm, VM_CODE_HEAP_MAP), VM_SPACE_LOW);
    unsigned shift = jvm_member(jvm, heap, VM_CODE_HEAP_SHIFT) % 64;
    uint64_t segment = (pc - low) >> shift;
    for (uint64_t i = 0, back; (back = jvm_number(jvm, map + segment, 1)); i++, segment -= back)
        if (back == FREE || back > segment || i == MAX_HOPS)
            return 0;
    uint64_t block = low + (segment << shift);
    return jvm_member(jvm, block, VM_BLOCK_USED) ? block + jvm_constant(jvm, VM_BLOCK_SIZE) : 0;
}

/* Older releases keep an address where newer ones keep an offset. */
static uint64_t part_of(const struct jvm *jvm, uint64_t blob, uint64_t base, enum vm_name name) {
    uint64_t value = jvm_member(jvm, blob, name);
    return jvm->library->structs.entries[name].size == JVM_WORD ? value : base + value;
}

void code_blob_name(const struct jvm *jvm, const struct code_blob *blob, struct buffer *out) {
    vm_read_text(jvm->process, jvm_member(jvm, blob->address, VM_BLOB_NAME), out);
}

bool code_blob_find(struct jvm *jvm, uint64_t pc, struct code_blob *out) {
    uint64_t heaps = range_has(jvm->code, pc) ? jvm_static(jvm, VM_CODE_HEAPS) : 0;
    uint64_t count = jvm_member(jvm, heaps, VM_LIST_LENGTH);
    uint64_t list = jvm_member(jvm, heaps, VM_LIST_DATA);
    uint64_t blob = 0;
    for (uint64_t i = 0; !blob && i < count && i < MAX_HEAPS; i++)
        blob = find_in_heap(jvm, jvm_word(jvm, list + i * JVM_WORD), pc);
    int64_t words = jvm_signed_member(jvm, blob, VM_BLOB_FRAME_WORDS);
    int64_t complete = jvm_signed_member(jvm, blob, VM_BLOB_FRAME_COMPLETE);
    *out = (struct code_blob){
        .address = blob,
        .code = {part_of(jvm, blob, blob, VM_BLOB_CODE), part_of(jvm, blob, blob, VM_BLOB_DATA)},
        .frame_size = words > 0 ? (uint64_t)words * JVM_WORD : 0,
    };
    out->frame_complete = complete >= 0 ? out->code.start + (uint64_t)complete : 0;
    if (!range_has(out->code, pc))
        return false;
    AUTO_BUFFER struct buffer text = {0};
    code_blob_name(jvm, out, &text);
    const char *name = (const char *)text.data;
    if (strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0)
        out->method = method_at(jvm, jvm_member(jvm, blob, VM_NMETHOD_METHOD));
    out->is_jni_getter = strstr(name, "jni_fast_") != NULL;
    out->thaws = strstr(name, "continuation") != NULL;
    return true;
}

bool code_follows_call(const struct jvm *jvm, uint64_t pc) {
    enum { CALL = 0xe8, INDIRECT = 0xff, THROUGH_REGISTER = 0xd0 };
    uint8_t code[5];
    jvm_read(jvm, pc - sizeof code, code, sizeof code);
    return code[0] == CALL || (code[3] == INDIRECT && (code[4] & ~7) == THROUGH_REGISTER);
}

bool code_blob_is_deoptimizer(const struct jvm *jvm, const struct code_blob *blob, uint64_t pc) {
    return pc == part_of(jvm, blob->address, blob->address, VM_NMETHOD_DEOPT) ||
           pc == part_of(jvm, blob->address, blob->address, VM_NMETHOD_HANDLE_DEOPT);
}

/* Since JDK 23, the records are outside the code cache. */
static uint64_t records_of(const struct jvm *jvm, const struct code_blob *blob, enum vm_name name) {
    uint64_t base = jvm_has(jvm, VM_NMETHOD_IMMUTABLE_DATA)
                        ? jvm_member(jvm, blob->address, VM_NMETHOD_IMMUTABLE_DATA)
                        : blob->address;
    return part_of(jvm, blob->address, base, name);
}

static struct code_point first_described(const struct jvm *jvm, const struct code_blob *blob,
                                         struct address_range table, uint64_t row, int64_t step) {
    for (int i = 0; i < MAX_POINTS_SKIPPED && range_has(table, row); i++, row += (uint64_t)step) {
        uint32_t scope = (uint32_t)jvm_member(jvm, row, VM_PC_SCOPE);
        if (scope)
            return (struct code_point){blob->code.start + jvm_member(jvm, row, VM_PC_OFFSET),
                                       scope};
    }
    return (struct code_point){0};
}

void code_blob_points_around(const struct jvm *jvm, const struct code_blob *blob, uint64_t pc,
                             struct code_point *next, struct code_point *previous) {
    enum vm_name after =
        jvm_has(jvm, VM_NMETHOD_IMMUTABLE_DATA) ? VM_NMETHOD_SCOPES : VM_NMETHOD_DEPENDENCIES;
    struct address_range table = {records_of(jvm, blob, VM_NMETHOD_PCS),
                                  records_of(jvm, blob, after)};
    uint64_t size = jvm_constant(jvm, VM_PC_SIZE);
    uint64_t low = 0;
    for (uint64_t high = size && table.end > table.start ? (table.end - table.start) / size : 0;
         low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (jvm_signed_member(jvm, table.start + middle * size, VM_PC_OFFSET) <
            (int64_t)(pc - blob->code.start))
            low = middle + 1;
        else
            high = middle;
    }
    *next = first_described(jvm, blob, table, table.start + low * size, (int64_t)size);
    *previous = first_described(jvm, blob, table, table.start + (low - 1) * size, -(int64_t)size);
}

static uint64_t metadata_of(const struct jvm *jvm, const struct code_blob *blob) {
    if (jvm_has(jvm, VM_BLOB_MUTABLE_DATA))
        return jvm_member(jvm, blob->address, VM_BLOB_MUTABLE_DATA) +
               jvm_member(jvm, blob->address, VM_BLOB_RELOCATION_SIZE);
    return (jvm_has(jvm, VM_NMETHOD_OOPS) ? blob->address : blob->code.end) +
           jvm_member(jvm, blob->address, VM_NMETHOD_METADATA);
}

static uint64_t oops_of(const struct jvm *jvm, const struct code_blob *blob) {
    return jvm_has(jvm, VM_NMETHOD_OOPS)
               ? blob->address + jvm_member(jvm, blob->address, VM_NMETHOD_OOPS)
               : blob->code.end;
}

/* The stream has its number in the table, counted from 1. */
static uint64_t take_from_table(struct jvm_stream *stream, uint64_t table) {
    uint64_t number = jvm_stream_unsigned(stream);
    return number ? jvm_word(stream->jvm, table + (number - 1) * JVM_WORD) : 0;
}

static struct jvm_stream stream_at(struct jvm *jvm, const struct code_blob *blob, uint32_t offset) {
    return (struct jvm_stream){jvm, offset ? records_of(jvm, blob, VM_NMETHOD_SCOPES) + offset : 0};
}

bool scope_read(struct jvm *jvm, const struct code_blob *blob, uint32_t number, struct scope *out) {
    struct jvm_stream stream = stream_at(jvm, blob, number);
    out->caller = jvm_stream_unsigned(&stream);
    out->method = method_at(jvm, take_from_table(&stream, metadata_of(jvm, blob)));
    /* They are counted from the method's entry, which comes before its first bytecode. */
    out->index = jvm_stream_unsigned(&stream);
    out->index -= out->index > 0;
    out->locals = jvm_stream_unsigned(&stream);
    jvm_stream_unsigned(&stream); /* the operand stack */
    out->monitors = jvm_stream_unsigned(&stream);
    if (out->method && out->index >= out->method->code.end - out->method->code.start)
        out->index = 0;
    return out->method != NULL;
}

bool register_by_encoding(const struct registers *registers, unsigned encoding, uint64_t *out) {
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    bool known = registers && encoding < sizeof numbers && registers->known[numbers[encoding]];
    *out = known ? registers->values[numbers[encoding]] : 0;
    return known;
}

static bool locate(struct jvm *jvm, uint32_t location, const struct registers *registers,
                   struct object_value *value) {
    enum { TYPE_MASK = 0xf, IN_REGISTER = 0x10, OFFSET_SHIFT = 5, INVALID = 0, OOP = 2 };
    enum { SLOT_SIZE = 4, SLOTS_IN_REGISTER = 2 };
    uint32_t type = location & TYPE_MASK;
    uint64_t offset = location >> OFFSET_SHIFT;
    bool narrow = type == jvm_constant(jvm, VM_LOCATION_NARROW_OOP);
    if (type == INVALID || (value->kind == KIND_REFERENCE) != (narrow || type == OOP))
        return false;
    value->kind = narrow ? KIND_COMPRESSED : value->kind;
    if (location & IN_REGISTER)
        return register_by_encoding(registers, (unsigned)offset / SLOTS_IN_REGISTER, &value->bits);
    *value = java_value_at(jvm, registers->values[REGISTER_RSP] + offset * SLOT_SIZE,
                           (char)value->kind, 0);
    return true;
}

static uint64_t reversed(uint32_t number) {
    uint32_t result = 0;
    for (int i = 0; i < 32; i++, number >>= 1)
        result = result << 1 | (number & 1);
    return result;
}

enum taken { TAKEN, NOT_KEPT, UNREADABLE };

/* *value has the kind that is expected. */
static enum taken take_value(struct jvm_stream *stream, const struct code_blob *blob,
                             const struct registers *registers, struct object_value *value) {
    enum { LOCATION, INTEGER, OBJECT, LONG, DOUBLE, SCATTERED_OBJECT = 6, MARKER = 8 };
    bool is_reference = value->kind == KIND_REFERENCE;
    switch (jvm_stream_unsigned(stream)) {
    case LOCATION:
        return locate(stream->jvm, jvm_stream_unsigned(stream), registers, value) ? TAKEN
                                                                                  : NOT_KEPT;
    case INTEGER:
        value->bits = (uint32_t)jvm_stream_signed(stream);
        return is_reference || kind_slots((char)value->kind) > 1 ? NOT_KEPT : TAKEN;
    case OBJECT:
        value->bits = take_from_table(stream, oops_of(stream->jvm, blob));
        return is_reference ? TAKEN : NOT_KEPT;
    case LONG:
        value->bits = (uint32_t)jvm_stream_signed(stream);
        value->bits |= (uint64_t)jvm_stream_signed(stream) << 32;
        return is_reference ? NOT_KEPT : TAKEN;
    case DOUBLE:
        value->bits = reversed(jvm_stream_unsigned(stream)) << 32;
        value->bits |= reversed(jvm_stream_unsigned(stream));
        return is_reference ? NOT_KEPT : TAKEN;
    case SCATTERED_OBJECT:
        jvm_stream_unsigned(stream);
        return NOT_KEPT;
    case MARKER:
        return NOT_KEPT;
    default:
        return UNREADABLE;
    }
}

bool scope_local(struct jvm *jvm, const struct code_blob *blob, const struct scope *scope,
                 const struct registers *registers, const struct java_local *local,
                 struct object_value *out) {
    struct jvm_stream stream = stream_at(jvm, blob, scope->locals);
    uint32_t last = local->slot + (kind_slots(local->kind) > 1);
    enum taken taken = last < jvm_stream_unsigned(&stream) ? NOT_KEPT : UNREADABLE;
    for (uint32_t i = 0; taken != UNREADABLE && i <= last; i++) {
        *out = (struct object_value){.kind = (uint64_t)local->kind};
        taken = take_value(&stream, blob, registers, out);
    }
    return taken == TAKEN;
}

void scope_monitors(struct jvm *jvm, const struct code_blob *blob, const struct scope *scope,
                    const struct registers *registers, struct buffer *out) {
    struct jvm_stream stream = stream_at(jvm, blob, scope->monitors);
    uint32_t count = jvm_stream_unsigned(&stream);
    enum taken taken = TAKEN;
    for (uint32_t i = 0; taken != UNREADABLE && i < count && i < MAX_MONITORS; i++) {
        struct object_value value = {.kind = KIND_REFERENCE};
        jvm_stream_unsigned(&stream); /* where its lock is */
        taken = take_value(&stream, blob, registers, &value);
        bool eliminated = jvm_stream_byte(&stream);
        uint64_t object = java_value_object(jvm, &value);
        if (taken == TAKEN && !eliminated)
            buffer_append(out, &object, sizeof object);
    }
}
