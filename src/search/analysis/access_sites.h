/* The survey's table of access sites, which are the instructions that accessed memory or made a
 * system call. For each it counts every thread's arrivals, and keeps a sample of its conflicts.
 * Positions are user instructions since the survey began. */
#pragma once

#include "machine/hooks.h"
#include "search/analysis/code_map.h"
#include "search/analysis/conflicts.h"

struct access_sites;

/* The caller releases it with access_sites_destroy(). `code` is borrowed, and may be NULL. */
struct access_sites *access_sites_create(const struct code_map *code);
void access_sites_destroy(struct access_sites *sites);

/* Accesses from `position` on are this thread's. `origin` is thread->origin as such a position. */
void access_sites_enter(struct access_sites *sites, const struct followed_thread *thread,
                        uint64_t origin, uint64_t position);

/* Counts an arrival, and returns the site's number. */
uint32_t access_sites_arrive(struct access_sites *sites, uint64_t address,
                             const struct access_location *location);
void access_sites_call(struct access_sites *sites, uint64_t address, int32_t call,
                       enum trait trait);

struct conflict_listener access_sites_listener(struct access_sites *sites);

void access_sites_finish(struct access_sites *sites, struct conflicts *conflicts,
                         struct sharing *out);
