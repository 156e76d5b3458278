/* From the options of `check` to the result of its search. */
#pragma once

#include "cli/session.h"
#include "judge/properties.h"
#include "search/search.h"

extern const struct option_group search_options;

/* It starts zeroed but for `quiet`, and stays where it is, since the config points into it. */
struct check {
    bool quiet; /* print no line for each run */
    struct run_spec spec;
    struct properties properties;
    struct search_config config;
    struct search_result result;
    uint64_t trials_began_ns;
};

#define AUTO_CHECK CLEANUP(check_free)

/* Fills in the spec, the properties and the config, and opens the store. */
bool check_prepare(struct check *check, struct session *session, const struct arguments *arguments,
                   struct error *err);
bool check_search(struct check *check, struct session *session, struct error *err);
void check_free(struct check *check);
