/* What a search's pass is worth: what it varied and how often, how many races it reversed, and what
 * it did not try. */
#pragma once

#include "base/json.h"
#include "search/coverage.h"

/* A few lines, after an empty one. */
void check_coverage_say(struct buffer *out, const struct search_coverage *coverage);

/* The caller owns it. */
json_t *check_coverage_json(const struct search_coverage *coverage);

/* Adds a shard's check_coverage_json() to the sum of the others'. What makes no sense in it counts
 * as nothing. */
void check_coverage_add_json(struct search_coverage *sum, const json_t *json);
