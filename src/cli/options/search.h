/* Everything that a command line asks of a search. A command that searches lists the groups of
 * options that it takes, and reads them all at once; those of a group that it leaves out get their
 * defaults. */
#pragma once

#include "cli/options/artifacts.h"
#include "cli/options/cluster.h"
#include "cli/options/inputs.h"
#include "cli/options/nix.h"
#include "cli/options/properties.h"
#include "cli/options/reports.h"
#include "cluster/shard_result.h"

extern const struct option_group budget_options, scope_options;
/* "-- COMMAND", or in its place a Nix installable or --run. */
extern const struct operand search_operand;

/* How many trials are made, and how. */
struct budget_request {
    bool has_trials;
    uint64_t trials;
    uint64_t time_ns, jobs; /* or 0 */
    uint64_t seed;
    enum strategy_kind strategy;
    bool all, narrows, keeps_trials;
};

/* What is varied, and from where. */
struct scope_request {
    bool has_causes; /* --vary was given */
    struct cause_limits causes;
    struct prefix_end from;
    const char *run;  /* to search around, or NULL */
    const char *step; /* of that run, to be resolved into from.position, or NULL */
};

/* A zeroed one is empty. */
struct search_request {
    /* What is run: a command, a derivation or scope.run. */
    const struct string_list *command;
    struct nix_request nix;
    struct input_request inputs;

    struct budget_request budget;
    struct scope_request scope;
    struct properties properties;
    struct cluster_request cluster;
    struct shard_spellings spellings;
    struct report_request report;
    struct artifact_request artifacts;
};

#define AUTO_SEARCH_REQUEST CLEANUP(search_request_free)

/* `exchange` is NULL, except for a task on a cluster, which reads the properties' scripts from that
 * folder. *out starts zeroed, and the caller releases it in any case. */
bool search_request_read(struct search_request *out, const struct arguments *arguments,
                         const char *exchange, struct error *err);
void search_request_free(struct search_request *request);
