/* A survey's books: the instructions that it has seen, which thread came to each how often, and a
 * sample of their conflicts. Positions are the survey's own. */
#pragma once

#include "machine/hooks.h"
#include "search/analysis/conflicts.h"

struct access_sites;

/* The caller releases it with access_sites_destroy(). */
struct access_sites *access_sites_create(void);
void access_sites_destroy(struct access_sites *sites);

/* What comes next, from `position` on, is this thread's. `origin` is as in `thread`. */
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
