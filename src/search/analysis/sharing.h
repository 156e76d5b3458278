/* What the threads of a command share, as far as its runs have shown. */
#pragma once

#include "base/buffer.h"
#include "base/u64_map.h"

#include <stdbool.h>

enum trait {
    TRAIT_RACY = 1 << 0,    /* nothing ordered two accesses, one of which wrote */
    TRAIT_SYNC = 1 << 1,    /* a lock, or anything else that atomic instructions work on */
    TRAIT_GUARDED = 1 << 2, /* ordered by those, which could have gone the other way */
    TRAIT_CALL = 1 << 3,    /* a system call that other threads can notice */
    TRAIT_EXIT = 1 << 4,    /* the end of a process that has threads */
    TRAIT_UPDATES = 1 << 5, /* besides one of those: it writes what the thread has just read */
};

/* An instruction before which it matters who runs. */
struct point {
    uint64_t address;
    uint64_t arrivals; /* in one run, whatever it touched */
    unsigned traits;
    int32_t call; /* with TRAIT_CALL, the first that was made there */
};

enum { VARIABLE_POINTS = 16, VARIABLE_ADDRESSES = 4 };

/* All the places in memory that the same points touch: one counter, or the slots of a queue. */
struct shared_variable {
    unsigned traits;
    uint32_t points[VARIABLE_POINTS]; /* indexes */
    size_t point_count;
    uint64_t addresses[VARIABLE_ADDRESSES]; /* a sample; none if each process has its own */
    size_t address_count;
    uint64_t conflicts;
};

/* Why an access is one to hold a thread before. */
enum suspicion {
    SUSPECT_LOST_UPDATE,     /* an unguarded write of what the thread had read */
    SUSPECT_SPLIT_UPDATE,    /* a guarded one, with the lock let go since that read */
    SUSPECT_REPEATED_ACCESS, /* an unguarded access to what the thread has just touched */
    SUSPECT_FILE,            /* a system call on a file that another thread then uses */
    SUSPECT_RACE,
    SUSPECT_SYNC,
    SUSPECT_GUARDED,
    SUSPICION_COUNT,
};

enum { SUSPECT_INSTANCES = 4 };

/* One site's accesses that another thread's came after. Holding the thread there reverses the two.
 */
struct suspect {
    enum suspicion suspicion;
    uint64_t address;
    struct suspect_instance {
        uint32_t thread; /* its number */
        uint64_t calls, instructions;
        uint64_t gap_ns;   /* a bound on how much later the other came */
        uint32_t variable; /* an index, from 1, or 0 */
    } instances[SUSPECT_INSTANCES];
    uint64_t seen; /* of which the instances are a sample */
};

/* A zeroed one is empty. */
struct sharing {
    struct buffer points, variables, suspects;
    struct u64_map point_index, variable_index; /* by address and by set of points, from 1 */
    struct buffer thread_keys;
    struct u64_map thread_arrivals; /* see sharing_arrivals_key() */
    bool has_timed_waits;           /* a thread has waited for another, but only for so long */
    uint64_t accesses;              /* how many it took to learn this */
};

#define SHARING_LIST(name, type)                                                                   \
    static inline type *sharing_##name(const struct sharing *sharing, size_t *count) {             \
        *count = BUFFER_COUNT(&sharing->name, type);                                               \
        return (type *)sharing->name.data;                                                         \
    }
SHARING_LIST(points, struct point)
SHARING_LIST(variables, struct shared_variable)
SHARING_LIST(suspects, struct suspect)
SHARING_LIST(thread_keys, uint64_t)
#undef SHARING_LIST

static inline uint64_t sharing_arrivals_key(uint64_t thread_key, uint64_t address) {
    return hash_number(thread_key, address);
}

/* These two add to what is known, and return an index. The second gives 0, or one more. */
uint32_t sharing_add_point(struct sharing *sharing, const struct point *point);
uint32_t sharing_add_variable(struct sharing *sharing, const struct shared_variable *variable);

/* Adds the points and variables of another run. Suspects are places in one run, and stay out. */
void sharing_merge(struct sharing *sharing, const struct sharing *more);
void sharing_free(struct sharing *sharing);
