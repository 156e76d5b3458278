/* A JVM's Java threads, and what each waits for. */
#pragma once

#include "debug/hotspot/heap.h"

/* Bits of java.lang.Thread's status. */
enum {
    THREAD_RUNNABLE = 0x4,
    THREAD_WAITS_WITHOUT_TIMEOUT = 0x10,
    THREAD_WAITS_WITH_TIMEOUT = 0x20,
    THREAD_SLEEPS = 0x40,
    THREAD_IN_OBJECT_WAIT = 0x100,
    THREAD_PARKED = 0x200,
    THREAD_ENTERS_MONITOR = 0x400,
};

struct java_thread {
    uint64_t address; /* of its JavaThread */
    uint64_t object;  /* its java.lang.Thread, or 0 */
    uint64_t mounted; /* the virtual thread that it carries, or else `object` */
    uint64_t pointer; /* its fs_base */
    struct address_range stack;
};

/* Appends a struct java_thread for each. The collector's threads are not among them. */
void java_threads_list(const struct jvm *jvm, struct buffer *out);
bool java_threads_find(const struct jvm *jvm, uint64_t thread_pointer, struct java_thread *out);

/* Whether it is a compiler's, a collector's or another that runs none of the program's code. */
bool java_thread_is_of_runtime(const struct guest_task *task);

/* The rest take a java.lang.Thread. */
uint32_t java_thread_status(struct jvm *jvm, uint64_t object);
bool java_thread_is_daemon(struct jvm *jvm, uint64_t object);
/* NULL if it cannot be read. The caller frees it. */
char *java_thread_name(struct jvm *jvm, uint64_t object);
/* The guest's id of the thread, or of its carrier; or 0 if it has none now. */
uint32_t java_thread_tid(struct jvm *jvm, uint64_t object);

struct java_wait {
    enum {
        WAIT_NONE,
        WAIT_MONITOR,
        WAIT_NOTIFICATION, /* in Object.wait() */
        WAIT_END,          /* in Thread.join(), with that thread as both object and holder */
        WAIT_PARKED,       /* for a lock, a latch, a future and so on; the object may be 0 */
    } kind;
    uint64_t object;
    uint64_t holder; /* the java.lang.Thread that has the lock or runs the task, or 0 */
    bool timed;
};

struct java_wait java_thread_wait(struct jvm *jvm, const struct java_thread *thread);
/* For a java.lang.Thread that is known to be parked. */
struct java_wait java_thread_parked_wait(struct jvm *jvm, uint64_t object);
