/* What `blame` says of one value. */
#pragma once

#include "base/json.h"
#include "debug/reverse/blame.h"
#include "debug/values/evaluation.h"

struct blame_query {
    const char *asked;
    char *expression; /* that, or the part of it that is a null pointer */
    struct evaluation value;
    struct blame_subject subject;
    struct blame blame;
};

/* The view is of the timeline, which blame_find() has just left. With `reads_until` not 0, every
 * access up to that time is listed. The caller owns *out, even after a failure. */
bool blame_report_json(json_t **out, const struct blame_query *query, struct timeline *timeline,
                       const struct view *view, uint64_t reads_until, struct error *err);
void blame_report_text(struct buffer *out, const json_t *report);
