/* Tells apart failures that have the same outcome, by where the run crashed or by what its threads
 * wait for. */
#pragma once

#include "run/record.h"

/* Gives a key that is the same for the same failure in any run, and appends a line that names it,
 * starting with the outcome. */
bool ending_identify(struct trace *trace, const struct run_record *record, uint64_t *key,
                     struct buffer *title, struct error *err);

/* Adds the place of the fatal signal at `index` to both, as in " at 0x401b2f". */
bool ending_identify_crash(struct trace *trace, uint64_t index, uint64_t *key, struct buffer *title,
                           struct error *err);

/* For a run that merely exits with a failure, adds its last line of standard error, or else of
 * standard output. */
bool ending_tell_apart(struct trace *trace, const struct run_record *record, uint64_t *key,
                       struct buffer *title, struct error *err);
