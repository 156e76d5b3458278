/* One HotSpot process, and the reading of its memory. What cannot be read is zeros. */
#pragma once

#include "base/u64_map.h"
#include "debug/hotspot/vm_structs.h"
#include "debug/language/language.h"

enum { JVM_WORD = 8 };

struct address_range {
    uint64_t start, end;
};

static inline bool range_has(struct address_range range, uint64_t address) {
    return address >= range.start && address < range.end;
}

/* What has been worked out about things in the JVM, by their addresses. */
enum jvm_cache {
    CACHE_SYMBOLS,
    CACHE_CLASSES,
    CACHE_METHODS,
    CACHE_BODIES, /* gives the address of the Method */
    CACHE_ORIGINS,
    CACHE_COUNT,
};

/* What holds for every process that loads one libjvm.so. */
struct jvm_library {
    enum vm_reading reading;
    struct vm_structs structs;
    struct u64_map source_numbers; /* from a source's key to one more than its index */
    struct string_list sources;    /* each is a path, or empty if that source was not found */
};

struct jvm {
    struct process *process;
    const struct module *module; /* libjvm.so */
    struct jvm_library *library;
    unsigned version;                 /* 11, say */
    const char *unreadable_collector; /* its name, if the heap cannot be read; or NULL */
    bool compressed_oops, compressed_classes, compact_headers;
    uint64_t oop_base, class_base;
    unsigned oop_shift, class_shift;
    struct address_range heap, code, interpreter;
    uint64_t call_stub_return; /* where Java code returns to if native code has called it */
    char *directory;           /* the working directory, once it has been needed */
    struct u64_map caches[CACHE_COUNT];
    struct buffer blocks; /* pointers to what is freed with it */
};

/* Whether the process has a JVM of any kind. It loads no object. */
bool jvm_is_mapped(const struct process *process);
/* As a language's `attach`. */
enum attachment jvm_attach(struct process *process);

static inline struct jvm *jvm_of(const struct process *process) {
    return process->runtime.data;
}

/* NULL if nothing has been put there. */
const void *jvm_cached(const struct jvm *jvm, enum jvm_cache cache, uint64_t address);
void jvm_cache(struct jvm *jvm, enum jvm_cache cache, uint64_t address, const void *item);
/* Takes over a block from the heap, and returns it. */
void *jvm_keep(struct jvm *jvm, void *block);

static inline bool jvm_has(const struct jvm *jvm, enum vm_name name) {
    return jvm->library->structs.entries[name].size != 0;
}

/* An offset, a size or a constant. */
static inline uint64_t jvm_constant(const struct jvm *jvm, enum vm_name name) {
    return jvm->library->structs.entries[name].value;
}

void jvm_read(const struct jvm *jvm, uint64_t address, void *out, size_t size);
/* An unsigned number of at most 8 bytes. */
uint64_t jvm_number(const struct jvm *jvm, uint64_t address, size_t size);

static inline uint64_t jvm_word(const struct jvm *jvm, uint64_t address) {
    return jvm_number(jvm, address, JVM_WORD);
}

/* A member of the structure at an address. That may be 0, and the JVM may lack the member. */
uint64_t jvm_member(const struct jvm *jvm, uint64_t structure, enum vm_name name);
int64_t jvm_signed_member(const struct jvm *jvm, uint64_t structure, enum vm_name name);
/* A member that is a Java object or a handle of one. */
uint64_t jvm_object_member(const struct jvm *jvm, uint64_t structure, enum vm_name name);
/* A static member or a flag. */
uint64_t jvm_static(const struct jvm *jvm, enum vm_name name);

/* For an Array<T> of metadata: its length, and the address of an element or else 0. */
uint32_t jvm_array_length(const struct jvm *jvm, uint64_t array);
uint64_t jvm_array_at(const struct jvm *jvm, uint64_t array, uint64_t index, size_t element_size);

/* The text of a Symbol, which the JVM owns. It is empty if it cannot be read. */
const char *jvm_symbol(struct jvm *jvm, uint64_t symbol);

/* A place in one of HotSpot's compressed streams of numbers. */
struct jvm_stream {
    struct jvm *jvm;
    uint64_t at;
};

uint8_t jvm_stream_byte(struct jvm_stream *stream);
uint32_t jvm_stream_unsigned(struct jvm_stream *stream);
int32_t jvm_stream_signed(struct jvm_stream *stream);
