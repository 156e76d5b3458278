/* Reads the part of a shard's result that only `suite` has. None of it is trusted. */
#pragma once

#include "report/suite/suite_report.h"

/* Fills in all of a zeroed report but its command, and the caller releases it in any case. `index`
 * is the shard's number. The id of each run that it names is added to `named`.
 *
 * A merge holds many results that each list every test. So the "tests" of `json` are replaced with
 * a hash, by which a duplicate can still be told. */
bool suite_shard_read(struct suite_report *out, struct string_list *named, json_t *json,
                      uint64_t index, struct error *err);
