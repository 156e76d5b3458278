/* Nothing records what a copy is made from, and each collector has code of its own for it. But the
 * original is at hand: the writer has a pointer to it, or two pointers that are as far apart as the
 * original and the copy. So those are tried, for an object that has the value in the same place. */
#include "debug/hotspot/relocation.h"

#include "debug/hotspot/activations.h"
#include "debug/hotspot/threads.h"

#include <fnmatch.h>
#include <string.h>

enum { FRAMES_SEARCHED = 4, WORDS_SEARCHED = 192, DWARF_RSI = 4, DWARF_RDI = 5 };

/* How well something shows that an object is the original. */
enum {
    SAME_VALUE = 1,
    SAME_CLASS = 2,
    POINTED_AT = 2,
    ARGUMENT_OF_COPY = 4,
    FORWARDED = 16,
};

/* The JDK's methods that move a collection's elements and leave its contents as they were. */
static const char *const movers[] = {
    "java.util.*.grow",
    "java.util.*.trimToSize",
    "java.util.*HashMap.treeifyBin",
    "java.util.*HashMap*.untreeify",
    "java.util.concurrent.ConcurrentHashMap.transfer",
    "java.util.IdentityHashMap.resize",
};

struct original_search {
    struct jvm *jvm;
    const struct object_value *value;
    bool by_collector;
    uint64_t found;
    int merit;
};

/* A map's node is told by its key, and may become a node of another class. */
static bool is_same_entry(const struct original_search *search, uint64_t object) {
    struct jvm *jvm = search->jvm;
    uint64_t key = heap_object(jvm, search->value->owner, "key");
    struct object_value theirs;
    return heap_field(jvm, object, "key", &theirs) &&
           (!key || key == java_value_object(jvm, &theirs));
}

static void consider(struct original_search *search, uint64_t object, int merit) {
    struct jvm *jvm = search->jvm;
    const struct object_value *value = search->value;
    uint64_t slot = object + (value->slot - value->owner);
    if (!range_has(jvm->heap, object) || object == value->owner || object % JVM_WORD ||
        jvm_number(jvm, slot, value->size) != value->bits)
        return;
    const struct java_class *class = heap_class_of(jvm, object);
    uint64_t forwardee = heap_forwardee(jvm, object);
    bool alike = class && (class->address == value->key ||
                           (!search->by_collector && is_same_entry(search, object)));
    if (forwardee == value->owner)
        merit += FORWARDED;
    /* An object that slides a short way has overwritten its own header. */
    else if (!alike && !(search->by_collector && merit >= ARGUMENT_OF_COPY))
        return;
    merit += SAME_VALUE + (alike ? SAME_CLASS : 0);
    if (merit > search->merit) {
        search->merit = merit;
        search->found = object;
    }
}

static void search_registers(struct original_search *search, const struct registers *registers,
                             bool innermost) {
    const uint64_t *values = registers->values;
    uint64_t copy = search->value->owner;
    for (int to = 0; to < REGISTER_RIP; to++)
        for (int from = 0; from < REGISTER_RIP; from++) {
            if (!registers->known[to] || !registers->known[from] ||
                !range_has(search->jvm->heap, values[to]))
                continue;
            bool arguments = innermost && to == DWARF_RDI && from == DWARF_RSI;
            consider(search, copy + values[from] - values[to],
                     (arguments ? ARGUMENT_OF_COPY : 0) + (values[to] == copy ? POINTED_AT : 0));
        }
}

static void consider_word(struct original_search *search, uint64_t word) {
    struct jvm *jvm = search->jvm;
    consider(search, word, 0);
    for (int shift = 0; jvm->compressed_oops && !search->by_collector && shift < 64; shift += 32)
        consider(search,
                 java_value_object(
                     jvm, &(struct object_value){.bits = word >> shift, .kind = KIND_COMPRESSED}),
                 0);
}

static bool move_back(struct original_search *search, const struct stack *writer,
                      struct object_value *value) {
    for (size_t i = 0; i < writer->count && i < FRAMES_SEARCHED; i++)
        search_registers(search, &writer->frames[i].state->registers, i == 0);
    const struct registers *registers = &writer->frames[0].state->registers;
    for (int i = 0; i < REGISTER_RIP; i++)
        consider_word(search, registers->values[i]);
    for (uint64_t i = 0; i < WORDS_SEARCHED; i++)
        consider_word(search,
                      jvm_word(search->jvm, registers->values[REGISTER_RSP] + i * JVM_WORD));
    if (search->found) {
        value->slot += search->found - value->owner;
        value->owner = search->found;
        const struct java_class *class = heap_class_of(search->jvm, search->found);
        value->key = class && !search->by_collector ? class->address : value->key;
    }
    return search->found != 0;
}

/* Whether the next instruction is a plain store or exchange of exactly this many bytes. */
static bool stores_only(const struct jvm *jvm, uint64_t pc, uint64_t size) {
    enum { LOCK = 0xf0, REX = 0x40, WIDE = 0x8, MOVE = 0x89, ESCAPE = 0x0f, EXCHANGE = 0xb1 };
    uint8_t code[4];
    jvm_read(jvm, pc, code, sizeof code);
    const uint8_t *at = code + (*code == LOCK);
    bool wide = (*at & (0xf0 | WIDE)) == (REX | WIDE);
    at += (*at & 0xf0) == REX;
    return (*at == MOVE || (*at == ESCAPE && at[1] == EXCHANGE)) && wide == (size == JVM_WORD);
}

static enum write_effect classify_collector(struct original_search *search,
                                            const struct stack *writer,
                                            struct object_value *value) {
    struct jvm *jvm = search->jvm;
    struct object_value before = java_value_at(jvm, value->slot, (char)value->kind, value->owner);
    bool may_update = java_value_is_reference(value) && value->bits && before.bits &&
                      stores_only(jvm, writer->frames[0].address, value->size);
    /* Objects are copied in whole words, so only a store of one can be either. */
    bool is_update =
        may_update &&
        (value->size < JVM_WORD || !value->owner ||
         (heap_forwardee(jvm, before.bits) == value->bits && !heap_forwardee(jvm, value->owner)));
    if (!is_update && value->owner && move_back(search, writer, value))
        return WRITE_RELOCATES;
    if (may_update)
        value->bits = before.bits;
    return may_update ? WRITE_RELOCATES : WRITE_ASSIGNS;
}

static bool is_moving_elements(const struct stack *writer) {
    bool copies = false;
    for (size_t i = 0; i < writer->count && writer->frames[i].rank <= RANK_SYSTEM; i++) {
        const char *function = writer->frames[i].language ? writer->frames[i].function : "";
        for (size_t j = 0; j < ARRAY_LENGTH(movers); j++)
            if (fnmatch(movers[j], function, 0) == 0)
                return true;
        /* A CopyOnWriteArrayList copies its array for each change. */
        copies |= strcmp(function, "java.util.Arrays.copyOf") == 0 ||
                  strcmp(function, "java.lang.Object.clone") == 0;
        if (copies && strstr(function, ".CopyOnWriteArrayList."))
            return true;
    }
    return false;
}

enum write_effect relocation_classify(const struct stack *writer, struct object_value *value) {
    struct jvm *jvm = jvm_of(writer->process);
    struct java_thread thread;
    struct original_search search = {
        .jvm = jvm,
        .value = value,
        .by_collector = !java_threads_find(jvm, writer->task.user.fs_base, &thread),
    };
    if (search.by_collector)
        return classify_collector(&search, writer, value);
    return value->owner && is_moving_elements(writer) && move_back(&search, writer, value)
               ? WRITE_RELOCATES
               : WRITE_ASSIGNS;
}
