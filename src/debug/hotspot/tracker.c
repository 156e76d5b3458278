/* Data is whatever is in the heap, whichever code touches it: the interpreter leaves atomic
 * operations and copying to the JVM's native code. */
#include "debug/hotspot/tracker.h"

#include "debug/hotspot/places.h"
#include "debug/hotspot/threads.h"

#include <stdlib.h>
#include <string.h>

enum {
    OBJECT_REACH = 256, /* how far beyond the latest store in it an object is taken to go on */
    FRAME_REACH = 256, /* the same for a frame, which is less than the JVM's call into Java takes */
    MAX_LOCK_HEADER = 16,
};

/* What an instruction was first seen to touch. */
enum target { TARGET_DATA = 1, TARGET_HEADER, TARGET_LOCK_OWNER };

struct thread_state {
    struct address_range stack;
    uint64_t allocator, lock_stack; /* the addresses of their tops */
    enum place_role role;           /* of its latest place */
    uint64_t depth;                 /* the address of its latest access to its stack */
    uint64_t linking_below;         /* the depth at which it will have finished linking, or 0 */
    /* What it has allocated since it last stored anywhere else in the heap, which is out of other
     * threads' reach. */
    struct address_range private;
    bool is_in_program; /* its latest place is not the JDK's */
    bool has_allocated, has_lock_stack, is_locking;
};

struct tracker {
    struct java_places places;
    struct u64_map targets;
    struct buffer threads; /* the first note of a thread is one more than its index */
};

static enum process_kind recognise(struct process *process) {
    static const char *const tools[] = {"javac", "jar", "javadoc", "jlink", "jmod", "keytool"};
    if (!jvm_is_mapped(process))
        return PROCESS_OTHER;
    for (size_t i = 0; i < process->module_count; i++)
        for (size_t j = 0; process->modules[i].is_program && j < ARRAY_LENGTH(tools); j++)
            if (strcmp(basename(process->modules[i].code->path), tools[j]) == 0)
                return PROCESS_TOOL;
    return PROCESS_PROGRAM;
}

static bool is_runtime_thread(void *tracker UNUSED, const struct guest_task *task) {
    return java_thread_is_of_runtime(task);
}

static void *create(struct process *process) {
    struct jvm *jvm = jvm_of(process);
    if (jvm->unreadable_collector)
        return NULL;
    struct tracker *tracker = memory_new(1, sizeof *tracker);
    tracker->places.jvm = jvm;
    return tracker;
}

static void destroy(void *context) {
    struct tracker *tracker = context;
    java_places_free(&tracker->places);
    u64_map_free(&tracker->targets);
    buffer_free(&tracker->threads);
    free(tracker);
}

static void add_thread(struct tracker *tracker, struct tracked_thread *thread) {
    const struct jvm *jvm = tracker->places.jvm;
    struct thread_state state = {0};
    struct java_thread found;
    if (java_threads_find(jvm, thread->task.user.fs_base, &found)) {
        state.stack = found.stack;
        state.allocator =
            found.address + jvm_constant(jvm, VM_THREAD_BUFFER) + jvm_constant(jvm, VM_BUFFER_TOP);
        if (jvm_has(jvm, VM_THREAD_LOCKS))
            state.lock_stack = found.address + jvm_constant(jvm, VM_THREAD_LOCKS) +
                               jvm_constant(jvm, VM_LOCKS_TOP);
    }
    buffer_append(&tracker->threads, &state, sizeof state);
    thread->notes[0] = BUFFER_COUNT(&tracker->threads, state);
}

/* NULL until the thread has come to a place. */
static struct thread_state *state_of(struct tracker *tracker, const struct tracked_thread *thread) {
    return thread->notes[0] ? (struct thread_state *)tracker->threads.data + thread->notes[0] - 1
                            : NULL;
}

/* Loading, linking and making an exception use the same collections as programs, and never race. */
static void enter_place(struct thread_state *state, struct java_place place,
                        struct tracked_step *out) {
    if (place.rank > RANK_SYSTEM || state->depth > state->linking_below)
        state->linking_below = 0;
    if (place.role == ROLE_LINKING && !state->linking_below)
        state->linking_below = state->depth + FRAME_REACH;
    state->role = place.role;
    state->is_in_program = place.rank > RANK_SYSTEM;
    out->site = place.site;
    out->rank = place.rank;
    out->can_switch = place.role == ROLE_PLAIN && !state->linking_below;
}

/* The class of the lock of java.util.concurrent that keeps its owner at this address, or NULL. That
 * is the first field after the header. */
static const struct java_class *lock_owned_at(struct jvm *jvm, uint64_t address) {
    uint64_t object = (address - JVM_WORD) & -(uint64_t)JVM_WORD;
    for (; address - object <= MAX_LOCK_HEADER; object -= JVM_WORD) {
        const struct java_class *class = heap_class_of(jvm, object);
        const struct java_class *base =
            class_ancestor(jvm, class, "java.util.concurrent.locks.AbstractOwnableSynchronizer");
        const struct java_field *field = class_field(jvm, base, "exclusiveOwnerThread");
        if (field && object + field->offset == address)
            return class;
    }
    return NULL;
}

/* An instruction of a compiled method always touches the same field, and no code uses one
 * instruction for both headers and fields. */
static enum target target_of(struct tracker *tracker, const struct engine_access *access) {
    struct jvm *jvm = tracker->places.jvm;
    uint64_t *target = u64_map_at(&tracker->targets, access->rip);
    if (*target)
        return *target;
    if (access->size == JVM_WORD && heap_class_of(jvm, access->address))
        return *target = TARGET_HEADER;
    return *target = lock_owned_at(jvm, access->address) ? TARGET_LOCK_OWNER : TARGET_DATA;
}

static bool is_private(struct thread_state *state, uint64_t address, bool writes) {
    bool was_private = range_has(state->private, address);
    if (!writes)
        return was_private;
    if (!was_private)
        state->private =
            (struct address_range){state->has_allocated ? address - address % JVM_WORD : 0, 0};
    if (state->private.start && address + OBJECT_REACH > state->private.end)
        state->private.end = address + OBJECT_REACH;
    state->has_allocated = false;
    return state->private.start != 0;
}

static enum memory_use use_of_heap(struct tracker *tracker, struct thread_state *state,
                                   const struct engine_access *access) {
    bool writes = access->kinds & ENGINE_ACCESS_WRITE;
    bool is_atomic = access->kinds & ENGINE_ACCESS_ATOMIC;
    if (is_private(state, access->address, writes && !is_atomic) && !is_atomic)
        return writes ? MEMORY_FRESH : MEMORY_IGNORED;
    if (is_atomic)
        state->private = (struct address_range){0};
    /* The JVM reads for the JDK's primitives, but for the program only as its own housekeeping. */
    bool is_native = !range_has(tracker->places.jvm->code, access->rip);
    if (state->linking_below || (is_native && !writes && state->is_in_program))
        return MEMORY_IGNORED;
    enum target target = target_of(tracker, access);
    if (target == TARGET_HEADER)
        return !is_atomic || is_native ? MEMORY_IGNORED
               : state->is_locking     ? MEMORY_LOCKS
                                       : MEMORY_UNLOCKS;
    const struct java_class *lock =
        writes && (target == TARGET_LOCK_OWNER || state->role == ROLE_QUIET)
            ? lock_owned_at(tracker->places.jvm, access->address)
            : NULL;
    /* A pool's thread holds a lock of its own throughout each task. */
    if (lock && !strstr(lock->name, "ThreadPoolExecutor$"))
        return MEMORY_LOCKS_OR_UNLOCKS;
    return state->role == ROLE_QUIET ? MEMORY_IGNORED : MEMORY_DATA;
}

/* A monitor is both locked and unlocked by an exchange in the object's header. Just before locking,
 * the code saves the header on the stack. Or since JDK 23, it only reads the top of the thread's
 * stack of locks, which it lowers before unlocking. */
static void watch_locking(struct thread_state *state, const struct engine_access *access) {
    bool writes = access->kinds & ENGINE_ACCESS_WRITE;
    state->has_lock_stack |= access->address == state->lock_stack;
    if (!state->has_lock_stack)
        state->is_locking = writes;
    else if (access->address == state->lock_stack)
        state->is_locking = !writes;
}

static void see_access(void *context, struct tracked_thread *thread,
                       const struct engine_access *access, struct tracked_step *out) {
    struct tracker *tracker = context;
    const struct jvm *jvm = tracker->places.jvm;
    bool is_generated = range_has(jvm->code, access->rip);
    struct java_place place =
        is_generated ? java_places_find(&tracker->places, access) : (struct java_place){0};
    if (place.site && !thread->notes[0])
        add_thread(tracker, thread);
    struct thread_state *state = state_of(tracker, thread);
    if (!state)
        return;
    if (place.site)
        enter_place(state, place, out);
    if (range_has(jvm->heap, access->address))
        out->use = use_of_heap(tracker, state, access);
    else if (is_generated && range_has(state->stack, access->address))
        state->depth = access->address;
    else if (access->address == state->allocator && access->kinds & ENGINE_ACCESS_WRITE)
        state->has_allocated = true;
    if (is_generated)
        watch_locking(state, access);
}

/* Starting a thread hands it objects with no store in the heap. */
static void see_system_call(void *tracker, struct tracked_thread *thread,
                            const struct engine_registers *registers UNUSED,
                            struct tracked_step *out) {
    struct thread_state *state = state_of(tracker, thread);
    if (state)
        state->private = (struct address_range){0};
    if (!state || state->linking_below)
        out->use = MEMORY_IGNORED;
}

static bool name_place(void *tracker, uint64_t site, struct place_name *out) {
    return java_places_name(&((struct tracker *)tracker)->places, site, out);
}

const struct tracker_type java_tracker = {
    .recognise = recognise,
    .create = create,
    .destroy = destroy,
    .access = see_access,
    .system_call = see_system_call,
    .is_runtime_thread = is_runtime_thread,
    .name_place = name_place,
    .starting_rank = RANK_DEPENDENCY,
};
