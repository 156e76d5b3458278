/* Freeing the pages that no keyframe has, and checking those that are there. */
#pragma once

#include "store/keyframes.h"

struct page_sweep {
    struct file_total pages;   /* the count is of pages, not of files */
    struct file_total damaged; /* lists of keyframes that were dropped for a damaged page */
    bool short_of_space;       /* some packs could not be rewritten without their unused pages */
};

/* Leaves one sound copy of each page in the keyframes of `runs`. The caller holds claims, and
 * nobody has claimed the pages. A page is in its new pack before its old one goes. */
bool page_sweep(struct page_sweep *out, const struct store *store, const struct digest *runs,
                size_t run_count, bool dry_run, struct error *err);

/* Checks every byte of a pack. */
bool page_sweep_check_pack(const struct store *store, const struct digest *name, struct error *err);

/* Checks that a run's list of keyframes and all of their pages can be read. `walked` spares the
 * work on what earlier calls with it found sound. */
bool page_sweep_check_keyframes(const struct store *store, struct page_store *pages,
                                const struct digest *run, struct u64_map *walked,
                                struct error *err);
