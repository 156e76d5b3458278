/* Describes a stored run in full, for `rewind show`: its outcome, its inputs and its holds. Likely
 * secrets are masked. */
#pragma once

#include "report/run/build.h"
#include "report/run/run_report.h"

/* A zeroed one is empty. */
struct overview {
    const struct store *store; /* borrowed, as is the record */
    const struct run_record *record;
    struct run_report report;
    struct build build;
};

#define AUTO_OVERVIEW CLEANUP(overview_free)

/* The caller releases *out in any case. */
bool overview_read(struct overview *out, const struct store *store, const struct run_record *record,
                   struct error *err);
void overview_free(struct overview *overview);

void overview_text(struct buffer *out, const struct overview *overview);
/* `files` is NULL, or the result of host_inputs_json(). The caller owns the result. */
json_t *overview_json(const struct overview *overview, json_t *files);
