/* A run in one line of text, and as a JSON object. */
#pragma once

#include "run/record.h"

#include <jansson.h>

/* "ID exited:0 after 212 steps, 1.90 ms of virtual time". The caller frees it. */
char *summary_line(const struct run_record *record);

/* "fork of ID at step 12", or NULL for a run that is no fork. The caller frees it. */
char *summary_origin(const struct run_record *record);

/* What the outcome means and what to do about it, or NULL if it speaks for itself. The caller
 * frees it. */
char *summary_explanation(const struct run_record *record);

json_t *summary_json(const struct run_record *record);
json_t *summary_json_id(const struct run_record *record);
