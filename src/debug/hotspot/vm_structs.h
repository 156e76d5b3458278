/* The description of its own structures that every libjvm.so exports, even a stripped one. */
#pragma once

#include "debug/symbols/process.h"

/* A name is a member's, a constant's, "sizeof TYPE" or "-XX:FLAG". A bar parts those of different
 * releases. A JVM that lacks a NEEDED one cannot be read. */
#define VM_ENTRY_LIST(NEEDED, OPTIONAL)                                                            \
    NEEDED(RELEASE, "Abstract_VM_Version::_s_vm_release")                                          \
    NEEDED(MAJOR_VERSION, "Abstract_VM_Version::_vm_major_version")                                \
    NEEDED(FLAGS, "JVMFlag::flags")                                                                \
    NEEDED(FLAG_COUNT, "JVMFlag::numFlags")                                                        \
    NEEDED(FLAG_SIZE, "sizeof JVMFlag")                                                            \
    NEEDED(FLAG_NAME, "JVMFlag::_name")                                                            \
    NEEDED(FLAG_ADDRESS, "JVMFlag::_addr")                                                         \
    OPTIONAL(COMPRESSED_OOPS, "-XX:UseCompressedOops")                                             \
    OPTIONAL(COMPRESSED_CLASSES, "-XX:UseCompressedClassPointers")                                 \
    OPTIONAL(COMPACT_HEADERS, "-XX:UseCompactObjectHeaders")                                       \
    OPTIONAL(Z_COLLECTOR, "-XX:UseZGC")                                                            \
    OPTIONAL(SHENANDOAH, "-XX:UseShenandoahGC")                                                    \
    NEEDED(HEAP, "Universe::_collectedHeap")                                                       \
    NEEDED(HEAP_REGION, "CollectedHeap::_reserved")                                                \
    NEEDED(REGION_START, "MemRegion::_start")                                                      \
    NEEDED(REGION_WORDS, "MemRegion::_word_size")                                                  \
    NEEDED(OOP_BASE, "CompressedOops::_base|CompressedOops::_narrow_oop._base|"                    \
                     "Universe::_narrow_oop._base")                                                \
    NEEDED(OOP_SHIFT, "CompressedOops::_shift|CompressedOops::_narrow_oop._shift|"                 \
                      "Universe::_narrow_oop._shift")                                              \
    NEEDED(CLASS_BASE, "CompressedKlassPointers::_base|Universe::_narrow_klass._base|"             \
                       "CompressedKlassPointers::_narrow_klass._base")                             \
    NEEDED(CLASS_SHIFT, "CompressedKlassPointers::_shift|Universe::_narrow_klass._shift|"          \
                        "CompressedKlassPointers::_narrow_klass._shift")                           \
    OPTIONAL(MARK_CLASS_SHIFT, "markWord::klass_shift")                                            \
    NEEDED(MIRROR_CLASS_OFFSET, "java_lang_Class::_klass_offset")                                  \
    NEEDED(SYMBOLS, "Symbol::_vm_symbols[0]|vmSymbols::_symbols[0]")                               \
    NEEDED(SYMBOL_LENGTH, "Symbol::_length")                                                       \
    NEEDED(SYMBOL_BODY, "Symbol::_body")                                                           \
    NEEDED(LOADERS, "ClassLoaderDataGraph::_head")                                                 \
    NEEDED(LOADER_NEXT, "ClassLoaderData::_next")                                                  \
    NEEDED(LOADER_OBJECT, "ClassLoaderData::_class_loader")                                        \
    NEEDED(LOADER_CLASSES, "ClassLoaderData::_klasses")                                            \
    NEEDED(CLASS_NEXT, "Klass::_next_link")                                                        \
    NEEDED(CLASS_NAME, "Klass::_name")                                                             \
    NEEDED(CLASS_SUPER, "Klass::_super")                                                           \
    NEEDED(CLASS_MIRROR, "Klass::_java_mirror")                                                    \
    NEEDED(CLASS_LAYOUT, "Klass::_layout_helper")                                                  \
    NEEDED(CLASS_LOADER, "Klass::_class_loader_data")                                              \
    NEEDED(CLASS_POOL, "InstanceKlass::_constants")                                                \
    NEEDED(CLASS_METHODS, "InstanceKlass::_methods")                                               \
    NEEDED(CLASS_INTERFACES, "InstanceKlass::_transitive_interfaces")                              \
    OPTIONAL(CLASS_FIELD_TABLE, "InstanceKlass::_fields")                                          \
    OPTIONAL(CLASS_FIELD_STREAM, "InstanceKlass::_fieldinfo_stream")                               \
    OPTIONAL(CLASS_SOURCE, "InstanceKlass::_source_file_name_index")                               \
    OPTIONAL(POOL_SOURCE, "ConstantPool::_source_file_name_index")                                 \
    NEEDED(POOL_SIZE, "sizeof ConstantPool")                                                       \
    NEEDED(POOL_LENGTH, "ConstantPool::_length")                                                   \
    NEEDED(POOL_HOLDER, "ConstantPool::_pool_holder")                                              \
    NEEDED(POOL_CACHE, "ConstantPool::_cache")                                                     \
    NEEDED(POOL_CLASSES, "ConstantPool::_resolved_klasses")                                        \
    NEEDED(CACHE_SIZE, "sizeof ConstantPoolCache")                                                 \
    OPTIONAL(CACHE_ENTRY_SIZE, "sizeof ConstantPoolCacheEntry")                                    \
    OPTIONAL(CACHE_ENTRY_INDICES, "ConstantPoolCacheEntry::_indices")                              \
    OPTIONAL(CACHE_FIELDS, "ConstantPoolCache::_resolved_field_entries")                           \
    OPTIONAL(CACHE_FIELD_SIZE, "sizeof ResolvedFieldEntry")                                        \
    OPTIONAL(CACHE_FIELD_INDEX, "ResolvedFieldEntry::_cpool_index")                                \
    OPTIONAL(CACHE_METHODS, "ConstantPoolCache::_resolved_method_entries")                         \
    OPTIONAL(CACHE_METHOD_SIZE, "sizeof ResolvedMethodEntry")                                      \
    OPTIONAL(CACHE_METHOD_INDEX, "ResolvedMethodEntry::_cpool_index")                              \
    OPTIONAL(CACHE_DYNAMICS, "ConstantPoolCache::_resolved_indy_entries")                          \
    OPTIONAL(CACHE_DYNAMIC_SIZE, "sizeof ResolvedIndyEntry")                                       \
    OPTIONAL(CACHE_DYNAMIC_INDEX, "ResolvedIndyEntry::_cpool_index")                               \
    NEEDED(METHOD_BODY, "Method::_constMethod")                                                    \
    NEEDED(METHOD_FLAGS, "Method::_access_flags")                                                  \
    NEEDED(BODY_SIZE, "sizeof ConstMethod")                                                        \
    NEEDED(BODY_WORDS, "ConstMethod::_constMethod_size")                                           \
    NEEDED(BODY_POOL, "ConstMethod::_constants")                                                   \
    NEEDED(BODY_FLAGS, "ConstMethod::_flags._flags|ConstMethod::_flags")                           \
    NEEDED(BODY_CODE_SIZE, "ConstMethod::_code_size")                                              \
    NEEDED(BODY_NAME, "ConstMethod::_name_index")                                                  \
    NEEDED(BODY_SIGNATURE, "ConstMethod::_signature_index")                                        \
    NEEDED(INTERPRETER, "AbstractInterpreter::_code")                                              \
    NEEDED(QUEUE_BUFFER, "StubQueue::_stub_buffer")                                                \
    NEEDED(QUEUE_LIMIT, "StubQueue::_buffer_limit")                                                \
    OPTIONAL(CODELET_SIZE, "InterpreterCodelet::_size")                                            \
    OPTIONAL(CODELET_BYTECODE, "InterpreterCodelet::_bytecode")                                    \
    NEEDED(CALL_STUB_RETURN, "StubRoutines::_call_stub_return_address")                            \
    NEEDED(WRAPPER_ANCHOR, "JavaCallWrapper::_anchor")                                             \
    NEEDED(ANCHOR_SP, "JavaFrameAnchor::_last_Java_sp")                                            \
    NEEDED(ANCHOR_FP, "JavaFrameAnchor::_last_Java_fp")                                            \
    NEEDED(ANCHOR_PC, "JavaFrameAnchor::_last_Java_pc")                                            \
    NEEDED(CODE_START, "CodeCache::_low_bound")                                                    \
    NEEDED(CODE_END, "CodeCache::_high_bound")                                                     \
    NEEDED(CODE_HEAPS, "CodeCache::_heaps")                                                        \
    NEEDED(LIST_LENGTH, "GrowableArrayBase::_len|GenericGrowableArray::_len")                      \
    NEEDED(LIST_DATA, "GrowableArray<int>::_data")                                                 \
    NEEDED(CODE_HEAP_MEMORY, "CodeHeap::_memory")                                                  \
    NEEDED(CODE_HEAP_MAP, "CodeHeap::_segmap")                                                     \
    NEEDED(CODE_HEAP_SHIFT, "CodeHeap::_log2_segment_size")                                        \
    NEEDED(SPACE_LOW, "VirtualSpace::_low")                                                        \
    NEEDED(SPACE_HIGH, "VirtualSpace::_high")                                                      \
    NEEDED(BLOCK_SIZE, "sizeof HeapBlock")                                                         \
    NEEDED(BLOCK_USED, "HeapBlock::Header::_used")                                                 \
    NEEDED(BLOB_NAME, "CodeBlob::_name")                                                           \
    NEEDED(BLOB_FRAME_WORDS, "CodeBlob::_frame_size")                                              \
    NEEDED(BLOB_FRAME_COMPLETE, "CodeBlob::_frame_complete_offset")                                \
    NEEDED(BLOB_DATA, "CodeBlob::_data_offset")                                                    \
    NEEDED(BLOB_CODE, "CodeBlob::_code_begin|CodeBlob::_code_offset")                              \
    OPTIONAL(BLOB_MUTABLE_DATA, "CodeBlob::_mutable_data")                                         \
    OPTIONAL(BLOB_RELOCATION_SIZE, "CodeBlob::_relocation_size")                                   \
    NEEDED(NMETHOD_METHOD, "nmethod::_method|CompiledMethod::_method")                             \
    NEEDED(NMETHOD_STUBS, "nmethod::_stub_offset")                                                 \
    NEEDED(NMETHOD_OSR_ENTRY, "nmethod::_osr_entry_point")                                         \
    NEEDED(NMETHOD_ORIGINAL_PC, "nmethod::_orig_pc_offset")                                        \
    NEEDED(NMETHOD_PCS, "nmethod::_scopes_pcs_offset")                                             \
    NEEDED(NMETHOD_SCOPES, "CompiledMethod::_scopes_data_begin|nmethod::_scopes_data_offset")      \
    NEEDED(NMETHOD_DEOPT, "CompiledMethod::_deopt_handler_begin|nmethod::_deopt_handler_offset|"   \
                          "nmethod::_deopt_handler_entry_offset")                                  \
    OPTIONAL(NMETHOD_HANDLE_DEOPT,                                                                 \
             "CompiledMethod::_deopt_mh_handler_begin|nmethod::_deopt_mh_handler_offset")          \
    OPTIONAL(NMETHOD_DEPENDENCIES, "nmethod::_dependencies_offset")                                \
    OPTIONAL(NMETHOD_OOPS, "nmethod::_oops_offset")                                                \
    OPTIONAL(NMETHOD_METADATA, "nmethod::_metadata_offset")                                        \
    OPTIONAL(NMETHOD_IMMUTABLE_DATA, "nmethod::_immutable_data")                                   \
    NEEDED(PC_SIZE, "sizeof PcDesc")                                                               \
    NEEDED(PC_OFFSET, "PcDesc::_pc_offset")                                                        \
    NEEDED(PC_SCOPE, "PcDesc::_scope_decode_offset")                                               \
    NEEDED(LOCATION_NARROW_OOP, "Location::narrowoop")                                             \
    OPTIONAL(FIRST_THREAD, "Threads::_thread_list")                                                \
    OPTIONAL(THREAD_NEXT, "JavaThread::_next")                                                     \
    OPTIONAL(THREADS, "ThreadsSMRSupport::_java_thread_list")                                      \
    OPTIONAL(THREADS_LENGTH, "ThreadsList::_length")                                               \
    OPTIONAL(THREADS_DATA, "ThreadsList::_threads")                                                \
    NEEDED(THREAD_OBJECT, "JavaThread::_threadObj")                                                \
    OPTIONAL(THREAD_VIRTUAL, "JavaThread::_vthread")                                               \
    NEEDED(THREAD_BUFFER, "Thread::_tlab")                                                         \
    NEEDED(BUFFER_TOP, "ThreadLocalAllocBuffer::_top")                                             \
    NEEDED(THREAD_ANCHOR, "JavaThread::_anchor")                                                   \
    NEEDED(THREAD_STACK_BASE, "JavaThread::_stack_base|Thread::_stack_base")                       \
    NEEDED(THREAD_STACK_SIZE, "JavaThread::_stack_size|Thread::_stack_size")                       \
    NEEDED(THREAD_OS, "JavaThread::_osthread|Thread::_osthread")                                   \
    NEEDED(OS_THREAD_POINTER, "OSThread::_pthread_id")                                             \
    NEEDED(THREAD_PENDING_MONITOR,                                                                 \
           "JavaThread::_current_pending_monitor|Thread::_current_pending_monitor")                \
    NEEDED(THREAD_WAITING_MONITOR,                                                                 \
           "JavaThread::_current_waiting_monitor|Thread::_current_waiting_monitor")                \
    OPTIONAL(THREAD_OWNER_ID, "JavaThread::_monitor_owner_id")                                     \
    OPTIONAL(THREAD_LOCKS, "JavaThread::_lock_stack")                                              \
    OPTIONAL(LOCKS_TOP, "LockStack::_top")                                                         \
    OPTIONAL(LOCKS_BASE, "LockStack::_base[0]")                                                    \
    NEEDED(MONITOR_OBJECT, "ObjectMonitor::_object")                                               \
    NEEDED(MONITOR_OWNER, "ObjectMonitor::_owner")                                                 \
    OPTIONAL(MONITOR_STACK_LOCKER, "ObjectMonitor::_stack_locker")

#define VM_NAME_OF(name, text) VM_##name,
enum vm_name { VM_ENTRY_LIST(VM_NAME_OF, VM_NAME_OF) VM_NAME_COUNT };

struct vm_entry {
    /* An offset, a size or a constant; or for a static member or a flag, its address in the file */
    uint64_t value;
    uint8_t size;   /* of a member, from 1 to 8; it is 0 for an entry that this JVM lacks */
    bool is_handle; /* the member points at a reference, rather than being one */
};

struct vm_structs {
    struct vm_entry entries[VM_NAME_COUNT];
};

enum vm_reading {
    VM_READ,
    VM_STARTING, /* the tables are not filled in yet */
    VM_FOREIGN,  /* it has no tables */
    VM_LACKING,  /* *out has what there is */
};

enum vm_reading vm_structs_read(struct vm_structs *out, struct process *process,
                                const struct module *library);

/* Appends the text at this address, or as much of it as can be read, up to a few hundred bytes. */
void vm_read_text(struct process *process, uint64_t address, struct buffer *out);
