/* Removing runs. A fork goes before the run that it was forked from, so whenever this is cut short,
 * every run that is left is whole and has its ancestors. */
#pragma once

#include "run/record.h"

/* A zeroed one is empty. */
struct removal {
    struct digest *runs;
    size_t count;
    uint64_t bytes; /* of records, traces and lists of keyframes. The rest is for gc/collect.h. */
};

#define AUTO_REMOVAL CLEANUP(removal_free)

/* Each fails with EBUSY, having removed nothing, if another command is using one of the runs. The
 * caller releases *out in any case. */

/* Removes the runs and all their forks. A run's record may be damaged. */
bool removal_remove(struct removal *out, const struct store *store, const struct digest *runs,
                    size_t count, bool dry_run, struct error *err);

/* Removes the forks of a run, and theirs, that have the same events, outcome and final machine as
 * that run or an older fork of it. One that has bookmarks, or whose own forks stay, stays too. */
bool removal_prune(struct removal *out, const struct store *store, const struct digest *run,
                   bool dry_run, struct error *err);

void removal_free(struct removal *removal);
