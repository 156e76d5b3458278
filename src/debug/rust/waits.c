#include "debug/rust/waits.h"

#include "debug/symbols/process.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <sys/syscall.h>

/* The bits of a lock's first word that are set while it is taken. */
enum { MUTEX_TAKEN = 3, RWLOCK_TAKEN = (1 << 30) - 1 };

/* The outermost of these functions below the program's own says what the wait is for. Their modules
 * have moved between releases. */
static const struct wait_kind {
    const char *pattern, *words;
    uint32_t taken_bits;
    uint64_t futex; /* its offset in the lock */
} wait_kinds[] = {
    {"*std::sync::*Mutex*::lock*", .words = "the Mutex", MUTEX_TAKEN},
    {"*std::sync::*RwLock*::read*", .words = "the RwLock", RWLOCK_TAKEN},
    {"*std::sync::*RwLock*::write*", .words = "the RwLock", RWLOCK_TAKEN, sizeof(uint32_t)},
    {"*std::sync::*Condvar*::wait*", .words = "a notification on a Condvar"},
    {"*std::sync::*Barrier*::wait*", .words = "the others to reach a Barrier"},
    {"*std::sync::*Receiver*::recv*", .words = "a message on a channel"},
    {"*std::sync::mpsc::*Iter*::next", .words = "a message on a channel"},
    {"*std::sync::*Sender*::send*", .words = "a receiver on a channel"},
    {"*std::sync::*Once*::*", .words = "a Once to complete"},
    {"std::thread::*scope", .words = "the threads of a scope to end"},
    {"std::thread::*park", .words = "an unpark()"},
};

static const struct wait_kind *find_kind(const struct stack *stack) {
    const struct wait_kind *found = NULL;
    for (size_t i = 0; i < stack->count && stack->frames[i].rank <= RANK_SYSTEM; i++)
        for (size_t j = 0; stack->frames[i].function && j < ARRAY_LENGTH(wait_kinds); j++)
            if (fnmatch(wait_kinds[j].pattern, stack->frames[i].function, 0) == 0)
                found = &wait_kinds[j];
    return found;
}

/* A thread is joined by waiting on the word that has its id. */
static bool describe_join(struct stack *stack, uint64_t futex) {
    uint32_t tid = 0;
    struct guest_task task;
    bool joins = false;
    for (size_t i = 0; i < stack->count && stack->frames[i].rank <= RANK_SYSTEM; i++)
        joins |= stack->frames[i].function &&
                 fnmatch("*std::*Thread*::join*", stack->frames[i].function, 0) == 0;
    if (!joins || !process_read(stack->process, futex, &tid, sizeof tid) ||
        !guest_find_task(stack->process->guest, tid, &task))
        return false;
    stack->waits_for = memory_format("thread %u to end", tid);
    stack->awaited_tid = tid;
    return true;
}

void rust_describe_wait(struct stack *stack) {
    uint64_t futex = stack->task.user.general[RDI];
    if (stack->task.state != ABI_THREAD_BLOCKED || stack->task.system_call != SYS_futex ||
        describe_join(stack, futex))
        return;
    const struct wait_kind *kind = find_kind(stack);
    if (kind && kind->taken_bits) {
        stack->awaited_lock = (struct ownerless_lock){futex - kind->futex, kind->taken_bits};
        stack->waits_for = memory_format("%s 0x%" PRIx64, kind->words, futex - kind->futex);
    } else if (kind) {
        stack->waits_for = memory_copy_string(kind->words);
    }
}
