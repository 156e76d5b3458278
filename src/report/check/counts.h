/* How many runs of a search ended in each way, and what became of each test case. */
#pragma once

#include "base/json.h"
#include "judge/verdict_counts.h"

/* `locations` says where each group fails, or has empty text for it. */
void check_counts_say_groups(struct buffer *out, const struct verdict_counts *verdicts,
                             const struct string_list *locations);
/* The tests that failed and the `sometimes` that were never true, if there are any. */
void check_counts_say_observations(struct buffer *out, const struct verdict_counts *verdicts);
/* Adds to a headline a sentence for each property whose pattern matched no file. */
void check_counts_say_unmatched(struct buffer *out, const struct verdict_counts *verdicts);

/* Sets `outcomes`, `groups`, `tests`, `never_satisfied` and `never_matched`. The lists keep the
 * order that they have in `verdicts`. */
void check_counts_add_json(json_t *object, const struct verdict_counts *verdicts);

/* How many runs did not pass. If nothing was found, these are what --only ignored. */
uint64_t check_counts_failures(const struct verdict_counts *verdicts);
