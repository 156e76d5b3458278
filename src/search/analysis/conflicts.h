/* Finds the accesses of different threads that could have come in the other order.
 *
 * Two orders are followed, each with vector clocks whose time is the count of user instructions.
 * What making and joining threads has ordered cannot be otherwise, and is no conflict. What only
 * atomic instructions have ordered is guarded if both threads have just used one on the same word,
 * and otherwise racy. No library is assumed.
 */
#pragma once

#include "engine/accesses.h"
#include "search/analysis/shadow.h"
#include "search/analysis/sharing.h"

/* A thread whose accesses are followed has a slot. */
enum { CONFLICTS_SLOTS = 1 << SHADOW_SLOT_BITS };

struct conflicts;

/* An access that a later one by another thread conflicts with. */
struct conflict {
    enum suspicion suspicion;
    uint32_t site;
    uint64_t position; /* where to hold: the access, or the taking of the lock around it */
    uint32_t object;   /* from 1, or 0 if there are too many */
};

/* Four bytes that threads conflict on. */
struct conflict_object {
    uint64_t address; /* virtual, or 0 if it is in memory that processes share */
    unsigned traits;  /* 0 if it only orders them */
    uint32_t sites[VARIABLE_POINTS];
    size_t site_count;
    uint64_t conflicts;
};

struct conflict_listener {
    void (*site)(void *context, uint32_t site, unsigned traits);
    void (*conflict)(void *context, const struct conflict *conflict);
    void *context;
};

/* The caller releases it with conflicts_destroy(). */
struct conflicts *conflicts_create(struct conflict_listener listener);
void conflicts_destroy(struct conflicts *conflicts);

/* Starts a slot after what `parent` did up to `position`. CONFLICTS_SLOTS stands for none, as the
 * parent and as the result. */
unsigned conflicts_add_slot(struct conflicts *conflicts, unsigned parent, uint64_t position);
void conflicts_end_slot(struct conflicts *conflicts, unsigned slot);

struct access_location {
    uint64_t line;    /* the key of its shadow line */
    uint64_t address; /* virtual */
    bool shared;      /* between processes */
};

/* The access lies within the line. Positions never decrease. */
void conflicts_access(struct conflicts *conflicts, unsigned slot, uint32_t site,
                      const struct access_location *location, const struct engine_access *access);

/* For afterwards: only a thread's last accesses are compared with another's, so this counts a site
 * among those of what it touched, if that has turned out to be shared. */
void conflicts_add_late_site(struct conflicts *conflicts, uint32_t site,
                             const struct access_location *location);

/* Whoever touches this location from now on has joined the slot, which has ended. */
void conflicts_set_join_address(struct conflicts *conflicts, unsigned slot,
                                const struct access_location *location);
void conflicts_join(struct conflicts *conflicts, unsigned slot, unsigned ended);

/* Numbered from 1. NULL after the last. */
const struct conflict_object *conflicts_object(const struct conflicts *conflicts, uint32_t number);
