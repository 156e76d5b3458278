/* Finding out which of a trial's holds matter. */
#pragma once

#include "search/trial/trial.h"

/* Replaces *trial with one that has the same outcome and as few holds as could be found. It is
 * such a trial at every moment, even after a failure. Holds may move to the addresses in `points`.
 * Adds the runs made to *runs. */
bool narrow_trial(struct trial *trial, const struct trial_rules *rules, struct runner *runner,
                  const struct buffer *points, uint64_t *runs, struct error *err);
