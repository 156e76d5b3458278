#include "debug/hotspot/places.h"

#include "debug/hotspot/activations.h"
#include "debug/hotspot/bytecodes.h"
#include "debug/hotspot/origins.h"

#include <fnmatch.h>
#include <string.h>

/* What is remembered about an address. */
enum { KNOWN = 1, PLACE = 2, FETCHES = 4, RANK_SHIFT = 8, ROLE_SHIFT = 16 };

/* The first row that matches a method of the JDK's counts. */
static const struct {
    const char *class, *method;
    enum place_role role;
} roles[] = {
    {"*", "<clinit>", ROLE_LINKING},
    {"java.lang.ClassLoader", "*", ROLE_LINKING},
    {"java.lang.invoke.MethodHandleNatives", "*", ROLE_LINKING},
    {"java.lang.Throwable", "*", ROLE_LINKING},
    {"java.*Exception", "*", ROLE_LINKING},
    {"java.util.concurrent.locks.*", "*", ROLE_QUIET},
    {"java.lang.Thread*", "*", ROLE_QUIET},
    {"java.lang.String", "*", ROLE_QUIET},
    {"java.lang.Class", "*", ROLE_QUIET},
    {"java.lang.ref.*", "*", ROLE_QUIET},
    {"java.lang.invoke.*", "*", ROLE_QUIET},
    {"java.security.AccessControl*", "*", ROLE_QUIET},
    {"java.util.concurrent.*", "*", ROLE_THREAD_SAFE},
};

/* What these do is put down to their callers. */
static const char *const primitives[] = {"*.misc.Unsafe", "java.lang.invoke.VarHandle*",
                                         "java.util.Objects"};

/* 0 if it has no places. */
static uint64_t facts_of(struct jvm *jvm, const struct java_method *method) {
    const char *class = method->holder->name;
    enum rank rank = origin_rank(jvm, method->holder);
    uint64_t facts = PLACE | (uint64_t)rank << RANK_SHIFT;
    if (method_is_hidden(method))
        return 0;
    for (size_t i = 0; rank <= RANK_SYSTEM && i < ARRAY_LENGTH(primitives); i++)
        if (fnmatch(primitives[i], class, 0) == 0)
            return 0;
    for (size_t i = 0; rank <= RANK_SYSTEM && i < ARRAY_LENGTH(roles); i++)
        if (fnmatch(roles[i].class, class, 0) == 0 &&
            fnmatch(roles[i].method, method->name, 0) == 0)
            return facts | (uint64_t)roles[i].role << ROLE_SHIFT;
    return facts;
}

static bool touches_heap(const struct bytecode *bytecode) {
    return bytecode_names_member(bytecode) || bytecode->kind == BYTECODE_LOAD_ELEMENT ||
           bytecode->kind == BYTECODE_STORE_ELEMENT || bytecode->kind == BYTECODE_LOCK ||
           bytecode->kind == BYTECODE_UNLOCK;
}

static void learn_method(struct java_places *places, const struct java_method *method) {
    uint64_t facts = facts_of(places->jvm, method);
    AUTO_BUFFER struct buffer code = {0};
    bytecode_read_all(places->jvm, method->code, &code);
    for (size_t i = 0; i < code.size; i++)
        *u64_map_at(&places->bytecodes, method->code.start + i) = KNOWN;
    struct bytecode bytecode;
    struct bytecode next;
    for (uint32_t index = 0; bytecode_decode(code.data, code.size, index, &bytecode);
         index += bytecode.length) {
        /* The interpreter makes one step of `this.field`. */
        bool fused = bytecode.kind == BYTECODE_LOAD && !bytecode.operand &&
                     bytecode_decode(code.data, code.size, index + bytecode.length, &next) &&
                     next.kind == BYTECODE_GET_FIELD;
        if (fused || touches_heap(&bytecode))
            *u64_map_at(&places->bytecodes, method->code.start + index) |= facts;
        index += fused ? next.length : 0;
    }
}

static uint64_t learn_bytecode(struct java_places *places, uint64_t address) {
    const struct java_method *method = method_around(places->jvm, address);
    if (method)
        learn_method(places, method);
    return *u64_map_at(&places->bytecodes, address) |= KNOWN;
}

/* The innermost of the highest rank, among the methods that are inlined there. */
static bool find_compiled(struct jvm *jvm, const struct code_frame *frame, struct activation *out) {
    AUTO_BUFFER struct buffer list = {0};
    activations_of(jvm, frame, &list);
    const struct activation *activations = (const struct activation *)list.data;
    size_t count = BUFFER_COUNT(&list, *activations);
    for (size_t i = 0; i < count; i++)
        if (!i ||
            origin_rank(jvm, activations[i].method->holder) > origin_rank(jvm, out->method->holder))
            *out = activations[i];
    return count > 0;
}

/* Whether it is the first to be seen since a call or a safepoint. */
static bool begins_stretch(struct java_places *places, uint64_t pc) {
    struct code_blob blob;
    struct code_point next;
    struct code_point previous;
    if (!code_blob_find(places->jvm, pc, &blob) || pc < blob.frame_complete)
        return false;
    code_blob_points_around(places->jvm, &blob, pc + 1, &next, &previous);
    return (*u64_map_at(&places->stretches, next.pc))++ == 0;
}

/* In the JDK, only what touches the heap is worth a hold. The program's own code must also be seen
 * between two calls. */
static uint64_t learn_instruction(struct java_places *places, const struct engine_access *access) {
    struct jvm *jvm = places->jvm;
    uint64_t pc = access->rip;
    uint64_t facts = 0;
    uint8_t code[sizeof INTERPRETER_FETCH - 1];
    struct activation at;
    if (range_has(jvm->interpreter, pc)) {
        jvm_read(jvm, pc, code, sizeof code);
        facts = memcmp(code, INTERPRETER_FETCH, sizeof code) == 0 ? FETCHES : 0;
    } else if (find_compiled(jvm, &(struct code_frame){.pc = pc}, &at) &&
               ((origin_rank(jvm, at.method->holder) > RANK_SYSTEM && begins_stretch(places, pc)) ||
                range_has(jvm->heap, access->address))) {
        facts = facts_of(jvm, at.method);
    }
    return *u64_map_at(&places->instructions, pc) = facts | KNOWN;
}

struct java_place java_places_find(struct java_places *places, const struct engine_access *access) {
    uint64_t site = access->rip;
    uint64_t facts = u64_map_get(&places->instructions, site) ?: learn_instruction(places, access);
    if (facts & FETCHES) {
        site = site_of_read(access->address);
        facts = u64_map_get(&places->bytecodes, access->address)
                    ?: learn_bytecode(places, access->address);
    }
    return (struct java_place){facts & PLACE ? site : 0, (uint8_t)(facts >> RANK_SHIFT),
                               (uint8_t)(facts >> ROLE_SHIFT)};
}

bool java_places_name(struct java_places *places, uint64_t site, struct place_name *out) {
    struct jvm *jvm = places->jvm;
    struct activation at = {0};
    uint64_t address = site_address(site);
    if (site == address)
        find_compiled(jvm, &(struct code_frame){.pc = site, .stopped = true}, &at);
    else if ((at.method = method_around(jvm, address)))
        at.index = (uint32_t)(address - at.method->code.start);
    if (!at.method)
        return false;
    enum rank rank = RANK_RUNTIME;
    *out = (struct place_name){memory_format("%s.%s", at.method->holder->name, at.method->name),
                               origin_source(jvm, at.method->holder, &rank),
                               method_line(jvm, at.method, at.index)};
    return true;
}

void java_places_free(struct java_places *places) {
    u64_map_free(&places->instructions);
    u64_map_free(&places->bytecodes);
    u64_map_free(&places->stretches);
}
