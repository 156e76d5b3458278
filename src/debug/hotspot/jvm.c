#include "debug/hotspot/jvm.h"

#include <stdlib.h>
#include <string.h>

enum { OLDEST_VERSION = 11, FIRST_WITHOUT_ZERO_BYTES = 20, SHIFT_MASK = 63 };

void jvm_read(const struct jvm *jvm, uint64_t address, void *out, size_t size) {
    if (address < ENGINE_PAGE_SIZE || guest_is_kernel_address(address) ||
        !process_read(jvm->process, address, out, size))
        memset(out, 0, size);
}

uint64_t jvm_number(const struct jvm *jvm, uint64_t address, size_t size) {
    uint64_t number = 0;
    jvm_read(jvm, address, &number, size);
    return number;
}

uint64_t jvm_member(const struct jvm *jvm, uint64_t structure, enum vm_name name) {
    const struct vm_entry *entry = &jvm->library->structs.entries[name];
    return structure ? jvm_number(jvm, structure + entry->value, entry->size) : 0;
}

int64_t jvm_signed_member(const struct jvm *jvm, uint64_t structure, enum vm_name name) {
    unsigned spare = (JVM_WORD - jvm->library->structs.entries[name].size) * 8 & SHIFT_MASK;
    return (int64_t)(jvm_member(jvm, structure, name) << spare) >> spare;
}

uint64_t jvm_object_member(const struct jvm *jvm, uint64_t structure, enum vm_name name) {
    uint64_t value = jvm_member(jvm, structure, name);
    return jvm->library->structs.entries[name].is_handle ? jvm_word(jvm, value) : value;
}

uint64_t jvm_static(const struct jvm *jvm, enum vm_name name) {
    const struct vm_entry *entry = &jvm->library->structs.entries[name];
    return jvm_number(jvm, jvm->module->bias + entry->value, entry->size);
}

uint32_t jvm_array_length(const struct jvm *jvm, uint64_t array) {
    return (uint32_t)jvm_number(jvm, array, sizeof(uint32_t));
}

uint64_t jvm_array_at(const struct jvm *jvm, uint64_t array, uint64_t index, size_t element_size) {
    uint64_t first = array + (element_size < JVM_WORD ? sizeof(uint32_t) : JVM_WORD);
    return index < jvm_array_length(jvm, array) ? first + index * element_size : 0;
}

const void *jvm_cached(const struct jvm *jvm, enum jvm_cache cache, uint64_t address) {
    return (const void *)(uintptr_t)u64_map_get(&jvm->caches[cache], address);
}

void jvm_cache(struct jvm *jvm, enum jvm_cache cache, uint64_t address, const void *item) {
    *u64_map_at(&jvm->caches[cache], address) = (uintptr_t)item;
}

void *jvm_keep(struct jvm *jvm, void *block) {
    buffer_append(&jvm->blocks, &block, sizeof block);
    return block;
}

const char *jvm_symbol(struct jvm *jvm, uint64_t symbol) {
    const char *known = jvm_cached(jvm, CACHE_SYMBOLS, symbol);
    size_t length = known ? 0 : (uint16_t)jvm_member(jvm, symbol, VM_SYMBOL_LENGTH);
    if (!length)
        return known ? known : "";
    char *text = jvm_keep(jvm, memory_new(length + 1, 1));
    jvm_read(jvm, symbol + jvm_constant(jvm, VM_SYMBOL_BODY), text, length);
    jvm_cache(jvm, CACHE_SYMBOLS, symbol, text);
    return text;
}

uint8_t jvm_stream_byte(struct jvm_stream *stream) {
    return (uint8_t)jvm_number(stream->jvm, stream->at++, 1);
}

/* Each byte is a digit in base 64, and the first that is below 192 is the last. */
uint32_t jvm_stream_unsigned(struct jvm_stream *stream) {
    enum { MAX_BYTES = 5, DIGIT_BITS = 6, FIRST_HIGH_BYTE = 192 };
    uint32_t excess = stream->jvm->version >= FIRST_WITHOUT_ZERO_BYTES;
    uint32_t sum = 0;
    for (unsigned i = 0; i < MAX_BYTES; i++) {
        uint32_t byte = jvm_stream_byte(stream);
        sum += (byte ? byte - excess : 0) << (i * DIGIT_BITS);
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return sum;
}

int32_t jvm_stream_signed(struct jvm_stream *stream) {
    uint32_t number = jvm_stream_unsigned(stream);
    return (int32_t)(number >> 1 ^ -(number & 1));
}

static void release_jvm(void *data) {
    struct jvm *jvm = data;
    for (size_t i = 0; i < BUFFER_COUNT(&jvm->blocks, void *); i++)
        free(((void **)jvm->blocks.data)[i]);
    for (size_t i = 0; i < CACHE_COUNT; i++)
        u64_map_free(&jvm->caches[i]);
    buffer_free(&jvm->blocks);
    free(jvm->directory);
    free(jvm);
}

static void release_library(void *data) {
    struct jvm_library *library = data;
    u64_map_free(&library->source_numbers);
    string_list_free(&library->sources);
    free(library);
}

static struct module *find_module(const struct process *process) {
    for (size_t i = 0; i < process->module_count; i++)
        if (strcmp(basename(process->modules[i].code->path), "libjvm.so") == 0)
            return &process->modules[i];
    return NULL;
}

bool jvm_is_mapped(const struct process *process) {
    return find_module(process) != NULL;
}

static struct jvm_library *read_library(struct process *process, const struct module *module) {
    struct runtime_data *kept = &module->object->runtime;
    if (!kept->data) {
        struct jvm_library *library = memory_new(1, sizeof *library);
        library->reading = VM_STARTING;
        *kept = (struct runtime_data){library, release_library};
    }
    struct jvm_library *library = kept->data;
    if (library->reading == VM_STARTING)
        library->reading = vm_structs_read(&library->structs, process, module);
    return library;
}

static void read_settings(struct jvm *jvm) {
    uint64_t region = jvm_static(jvm, VM_HEAP) + jvm_constant(jvm, VM_HEAP_REGION);
    uint64_t queue = jvm_static(jvm, VM_INTERPRETER);
    jvm->unreadable_collector = jvm_static(jvm, VM_Z_COLLECTOR)  ? "ZGC"
                                : jvm_static(jvm, VM_SHENANDOAH) ? "Shenandoah"
                                                                 : NULL;
    jvm->compressed_oops = jvm_static(jvm, VM_COMPRESSED_OOPS);
    jvm->compact_headers = jvm_static(jvm, VM_COMPACT_HEADERS);
    jvm->compressed_classes =
        !jvm_has(jvm, VM_COMPRESSED_CLASSES) || jvm_static(jvm, VM_COMPRESSED_CLASSES);
    jvm->oop_base = jvm_static(jvm, VM_OOP_BASE);
    jvm->oop_shift = jvm_static(jvm, VM_OOP_SHIFT) & SHIFT_MASK;
    jvm->class_base = jvm_static(jvm, VM_CLASS_BASE);
    jvm->class_shift = jvm_static(jvm, VM_CLASS_SHIFT) & SHIFT_MASK;
    if (!jvm->unreadable_collector) {
        jvm->heap.start = jvm_member(jvm, region, VM_REGION_START);
        jvm->heap.end = jvm->heap.start + jvm_member(jvm, region, VM_REGION_WORDS) * JVM_WORD;
    }
    jvm->code =
        (struct address_range){jvm_static(jvm, VM_CODE_START), jvm_static(jvm, VM_CODE_END)};
    jvm->interpreter.start = jvm_member(jvm, queue, VM_QUEUE_BUFFER);
    jvm->interpreter.end = jvm->interpreter.start + jvm_member(jvm, queue, VM_QUEUE_LIMIT);
    jvm->call_stub_return = jvm_static(jvm, VM_CALL_STUB_RETURN);
}

enum attachment jvm_attach(struct process *process) {
    struct module *module = find_module(process);
    struct jvm jvm = {.process = process, .module = module};
    if (!module || !process_load(process, module))
        return RUNTIME_ABSENT;
    jvm.library = read_library(process, jvm.module);
    if (jvm.library->reading == VM_FOREIGN) {
        process->runtime_version = memory_copy_string("a JVM other than HotSpot");
        return RUNTIME_UNKNOWN;
    }
    if (jvm.library->reading == VM_STARTING || !jvm_static(&jvm, VM_INTERPRETER))
        return RUNTIME_ABSENT;
    struct buffer version = {0};
    buffer_format(&version, "HotSpot ");
    vm_read_text(process, jvm_static(&jvm, VM_RELEASE), &version);
    process->runtime_version = (char *)version.data;
    jvm.version = (unsigned)jvm_static(&jvm, VM_MAJOR_VERSION);
    if (jvm.library->reading == VM_LACKING || jvm.version < OLDEST_VERSION)
        return RUNTIME_UNKNOWN;
    read_settings(&jvm);
    struct jvm *copy = memory_new(1, sizeof *copy);
    *copy = jvm;
    process->runtime = (struct runtime_data){copy, release_jvm};
    return RUNTIME_ATTACHED;
}
