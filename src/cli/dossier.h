/* All that `check` finds out about its result, before any of it is put into a report. */
#pragma once

#include "cli/site.h"
#include "cli/story.h"
#include "search/search.h"

#include <jansson.h>

/* A line of plain text about something that a thread did, and where. A zeroed one is empty. */
struct remark {
    char *text;
    uint64_t step;
    uint32_t tid;
    struct site site;
};

struct dossier_hold {
    struct site site;
    struct remark meanwhile;
};

/* It borrows the result. A zeroed one is empty. */
struct dossier {
    const struct search_result *result;
    const struct run_record *unperturbed;
    /* Each of these may be NULL. If both runs failed, `failing` is the one that differs. */
    const struct run_record *different, *passing, *failing;
    const struct verdict *verdict; /* of `failing` */

    struct story story;         /* of `different` */
    struct dossier_hold *holds; /* as in that story */
    struct remark parting[2];   /* each run's event, if it has one; the unperturbed run's first */

    struct remark *faults; /* what is wrong in `failing` */
    size_t fault_count;
    struct illegal_list illegal; /* of `failing`, or else of the unperturbed run */
    struct string_list output;   /* its last lines, safe to print */
    json_t *differences;         /* between the outputs of two builds, as in build.h; or NULL */

    bool counts_groups;       /* the search went on to count, and runs were not all alike */
    struct site *group_sites; /* then, where the first few groups of the census fail */
    size_t group_site_count;
};

#define AUTO_DOSSIER CLEANUP(dossier_free)

/* The caller releases *out in any case. */
bool dossier_make(struct dossier *out, const struct run_context *context,
                  const struct search_result *result, bool counted, struct error *err);
void dossier_free(struct dossier *dossier);

const struct run_record *dossier_choose_run(const struct search_result *result, bool passed);
/* Whether runs differ, or a property is broken in the unperturbed one. */
bool dossier_found(const struct dossier *dossier);
