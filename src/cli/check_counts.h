/* How many runs of a search ended in each way, and what became of each test case. */
#pragma once

#include "base/json.h"
#include "judge/verdict_counts.h"

/* `sites` says where each group fails, or has NULL for it. */
void check_counts_say_groups(struct buffer *out, const struct verdict_counts *verdicts,
                             const char *const *sites);
/* The tests that failed and the `sometimes` that were never true, if there are any. */
void check_counts_say_observations(struct buffer *out, const struct verdict_counts *verdicts);
/* Adds to a headline a sentence for each property whose pattern matched no file. */
void check_counts_say_unmatched(struct buffer *out, const struct verdict_counts *verdicts);

/* Sets `outcomes`, `groups`, `tests` and `never_satisfied`, with lists in the census's order. */
void check_counts_add_json(json_t *object, const struct verdict_counts *verdicts);
