/* Shadow memory: for every four bytes of guest memory, the last accesses that read and wrote them.
 *
 * It is kept in a limited number of lines. When they run out, lines in which most cells were
 * accessed are evicted first, so that a rare access to a shared variable survives a pass over a
 * large array. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SHADOW_CELL_BYTES = 4,
    SHADOW_LINE_BYTES = 256,
    SHADOW_SLOT_BITS = 9,
};

/* All zeros if there was none. */
struct __attribute__((packed)) shadow_access {
    uint64_t position : 44; /* user instructions before it, and one more, since the survey began */
    uint64_t slot : SHADOW_SLOT_BITS;
    uint64_t bytes : SHADOW_CELL_BYTES;
    uint64_t flags : 7;
    uint32_t site;
};

struct shadow_cell {
    struct shadow_access write, read;
    struct shadow_access other_read; /* the last by another thread than `read` */
    uint32_t object;                 /* a number of the caller's, or 0 */
};

struct shadow_line {
    uint64_t key;
    uint32_t next;    /* in its chain, from 1 */
    uint16_t used;    /* how many cells the caller has filled */
    bool has_objects; /* set by the caller */
    struct shadow_cell cells[SHADOW_LINE_BYTES / SHADOW_CELL_BYTES];
};

/* A zeroed one is empty. */
struct shadow {
    uint32_t *chains;
    struct shadow_line **lines;
    size_t line_count, line_capacity;
    size_t hand; /* where the search for a line to reuse goes on */
};

/* A line may be given to another key by a later call. */
struct shadow_line *shadow_line(struct shadow *shadow, uint64_t key);
void shadow_free(struct shadow *shadow);
