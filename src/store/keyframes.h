/* Stores a run's keyframes, which are snapshots of the whole machine at arbitrary moments. They
 * only make seeking quick, so a run may have few or none, and dropping them loses nothing. */
#pragma once

#include "store/page_tree.h"

enum {
    KEYFRAMES_VERSION = 2,
    KEYFRAMES_STATE_VERSION = 1, /* of the snapshots in such a list */
};

struct keyframe {
    uint64_t step, after_step; /* its position */
    uint64_t moment;           /* see machine/moment.h */
    uint64_t state_size;
    struct digest state;  /* a page tree of everything but memory, padded with zeros */
    struct digest memory; /* a page tree */
    /* A page tree with a bit for each page that may have been written in the last `written_span`
     * moments. That is 0 if nothing is known. */
    uint64_t written_span;
    struct digest written;
};

/* In rising order of moment. A zeroed list is empty. */
struct keyframes {
    struct keyframe *items;
    size_t count, capacity;
};

#define AUTO_KEYFRAMES CLEANUP(keyframes_free)

/* Keeps the order, and replaces one of the same moment. */
void keyframes_add(struct keyframes *list, const struct keyframe *keyframe);
/* The last one that is known not to come after this position, or NULL. */
const struct keyframe *keyframes_find(const struct keyframes *list, uint64_t step,
                                      uint64_t after_step);
void keyframes_free(struct keyframes *list);

/* Adds those stored under a run's id up to the moment `limit`. A run that has
 * none, or only in another version, is no failure. */
bool keyframes_load(struct keyframes *list, const struct store *store, const struct digest *run,
                    uint64_t limit, struct error *err);
/* Replaces the run's list. Its pages must have been committed. */
bool keyframes_save(const struct keyframes *list, const struct store *store,
                    const struct digest *run, struct error *err);
void keyframes_drop(const struct store *store, const struct digest *run);

/* Walks the trees of each keyframe, which is every page that the list needs. */
bool keyframes_walk(const struct keyframes *list, struct page_store *pages,
                    const struct page_visitor *visitor, struct error *err);
