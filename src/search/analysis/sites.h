/* A survey's books: the instructions that it has seen, which thread came to each how often, and a
 * sample of their conflicts. Positions are the survey's own. */
#pragma once

#include "machine/hooks.h"
#include "search/analysis/conflicts.h"

struct sites;

/* The caller releases it with sites_destroy(). */
struct sites *sites_create(void);
void sites_destroy(struct sites *sites);

/* What comes next, from `position` on, is this thread's. `origin` is as in `thread`. */
void sites_enter(struct sites *sites, const struct followed_thread *thread, uint64_t origin,
                 uint64_t position);

/* Counts an arrival, and returns the site's number. */
uint32_t sites_arrive(struct sites *sites, uint64_t address, const struct location *location);
void sites_call(struct sites *sites, uint64_t address, int32_t call, enum trait trait);

struct conflict_listener sites_listener(struct sites *sites);

void sites_finish(struct sites *sites, struct conflicts *conflicts, struct sharing *out);
