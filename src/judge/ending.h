/* Tells apart failures that have the same outcome: by where it crashed, or by what waits. */
#pragma once

#include "run/record.h"

/* Gives a key that is the same for the same failure in any run, and appends a line that names it,
 * starting with the outcome. */
bool ending_identify(struct trace *trace, const struct run_record *record, uint64_t *key,
                     struct buffer *title, struct error *err);
