/* Narrowing minimises a failing trial. For a schedule it is delta debugging on the list of holds,
 * followed by a local search that replaces and moves them. For the other causes, see simplify.h. */
#pragma once

#include "search/trial/trial.h"

/* Replaces *trial with the simplest one found that fails alike. *trial is such a trial even if this
 * returns false. Holds may move to the addresses in `points`. Adds the runs made to *runs. */
bool narrow_trial(struct trial *trial, const struct trial_rules *rules, struct runner *runner,
                  const struct buffer *points, uint64_t *runs, struct error *err);
