/* Writes the result of a shard of `suite`, which shard_result.h reads. */
#pragma once

#include "report/suite/suite_report.h"

/* One that has been searched here. It borrows its parts. */
struct suite_shard {
    const struct suite_report *report;
    const struct suite_config *config;
    const struct run_record *baseline;
};

/* It is redacted, and the caller owns it. */
json_t *suite_shard_json(const struct suite_shard *searched);

/* For a task of a job array: puts the result in the exchange, after each run that it names. */
bool suite_shard_send(const struct suite_shard *searched, const char *folder,
                      const struct store *store, struct error *err);
