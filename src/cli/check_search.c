#include "cli/check_search.h"

#include "cli/options/check_scope.h"
#include "cli/options/properties.h"
#include "cli/print.h"
#include "store/names.h"

#include <inttypes.h>

enum { MAX_JOBS = 1024 };

const struct option_group search_options = {
    "Search",
    (const struct option[]){
        {"schedules", "N",
         "How many trials to make. Default: up to 256 for each cause, or no limit with --budget.",
         0},
        {"budget", "TIME",
         "Make trials for this much real time, from the end of the unperturbed run.", 0},
        {"jobs", "N",
         "How many to run at once. Default: one for each CPU that this process may use, as far "
         "as memory allows, and up to 32.",
         'j'},
        {"search-seed", "N", "Which sequence of schedules. Default: 0.", 0},
        {"shard", "I/N",
         "Make only the Ith of N shares of the trials. `rewind merge` joins the --json of all.", 0},
        {"strategy", "NAME",
         "Use one way of choosing holds alone, to compare it with the mix: suspects, steered, "
         "blind or coin.",
         0},
        {"all", NULL, "Try them all and count each outcome, instead of stopping.", 0},
        {"no-narrow", NULL, "Do not drop the holds that make no difference.", 0},
        {"keep-trials", NULL, "Store every trial, and not only the runs that are reported.", 0},
        OPTION_JSON,
        {0},
    },
};

/* Most often the command is mistyped or something is missing, and the search is not worth the wait.
 */
static void warn_of_early_failure(const struct run_record *record) {
    char outcome[OUTCOME_TEXT_SIZE];
    char id[DIGEST_HEX_SIZE];
    if (outcome_passed(record->ending.outcome))
        return;
    print_progress_end();
    print_note("the unperturbed run already fails, with %s, and `rewind log %s` has its output; "
               "searching for one that ends otherwise",
               outcome_format(record->ending.outcome, outcome), names_shorten(&record->id, id));
}

static void show_stage(void *context, enum search_stage stage) {
    static const char *const doing[] = {
        [SEARCH_SHARING] = "running the part that all runs share",
        [SEARCH_UNPERTURBED] = "running the command unperturbed",
        [SEARCH_TRIALS] = "searching",
        [SEARCH_NARROWING] = "dropping what does not matter",
        [SEARCH_REPLAYING] = "replaying both runs",
    };
    struct check *check = context;
    if (stage == SEARCH_TRIALS) {
        check->trials_began_ns = units_host_ns();
        warn_of_early_failure(&check->result.unperturbed.record);
    }
    print_progress("%s", doing[stage]);
}

static void show_run(void *context, uint64_t number, enum cause cause,
                     const struct run_record *record, bool is_kept) {
    const struct check *check = context;
    char outcome[OUTCOME_TEXT_SIZE];
    char id[DIGEST_HEX_SIZE];
    if (!check->quiet) {
        print_progress_end();
        printf("%-8s %3" PRIu64 ": %-16s %8" PRIu64 " steps", cause_name(cause), number,
               outcome_format(record->ending.outcome, outcome), record->ending.steps);
        if (is_kept)
            printf("  run %s", names_shorten(&record->id, id));
        putchar('\n');
        fflush(stdout);
    }
    double seconds = (double)(units_host_ns() - check->trials_began_ns + 1) / NS_PER_SECOND;
    if (number)
        print_progress("searching: %" PRIu64 " runs in %.0f s, %.1f a second", number + 1, seconds,
                       (double)number / seconds);
}

static bool read_config(struct search_config *config, const struct arguments *arguments,
                        struct error *err) {
    config->keeps_trials = arguments_has(arguments, "keep-trials");
    config->all = arguments_has(arguments, "all");
    config->narrow = !arguments_has(arguments, "no-narrow");
    config->cut_off = !arguments_has(arguments, "timeout");
    const char *strategy = arguments_value(arguments, "strategy");
    const char *shard = arguments_value(arguments, "shard");
    return scope_read(config, arguments, err) &&
           (!shard || shard_parse(&config->shard, shard, err) || error_wrap(err, "--shard")) &&
           (!strategy || strategy_parse(&config->strategy, strategy, err)) &&
           arguments_time(arguments, "budget", &config->budget_ns, err) &&
           arguments_number(arguments, "jobs", 1, MAX_JOBS, &config->jobs, err) &&
           arguments_number(arguments, "search-seed", 0, UINT64_MAX, &config->seed, err);
}

bool check_prepare(struct check *check, struct session *session, const struct arguments *arguments,
                   struct error *err) {
    check->config = (struct search_config){.spec = &check->spec,
                                           .properties = &check->properties,
                                           .listener = {show_stage, show_run, check}};
    return read_config(&check->config, arguments, err) &&
           properties_read(&check->properties, arguments, err) &&
           scope_make_spec(&check->spec, &check->config, session, arguments, err);
}

bool check_search(struct check *check, struct session *session, struct error *err) {
    bool ok = search_run(&check->result, &session->context, &check->config, err);
    print_progress_end();
    if (check->result.silence.code)
        print_note("warning: the search stops, since in another run, %s",
                   check->result.silence.message);
    return ok;
}

void check_free(struct check *check) {
    search_result_free(&check->result);
    properties_free(&check->properties);
    spec_free(&check->spec);
}
