/* Finds races on files: uses of one path by different threads that could have come in the other
 * order. */
#pragma once

#include "run/record.h"
#include "search/analysis/sharing.h"

/* Adds a suspect for the earlier of each such pair. The profile is that of the stored run. */
bool file_suspects_add(struct sharing *sharing, const struct machine_profile *profile,
                       const struct store *store, const struct run_record *record,
                       struct error *err);
