#include "cli/artifacts.h"
#include "cli/check_report.h"
#include "cli/check_scope.h"
#include "cli/inputs.h"
#include "cli/nix_inputs.h"
#include "cli/print.h"
#include "cli/properties.h"
#include "store/names.h"

#include <inttypes.h>
#include <sched.h>

enum { MAX_JOBS = 1024 };

struct display {
    bool json;
    uint64_t trials_began_ns;
};

static void show_stage(void *context, enum search_stage stage) {
    static const char *const doing[] = {
        [SEARCH_SHARING] = "running the part that all runs share",
        [SEARCH_UNPERTURBED] = "running the command unperturbed",
        [SEARCH_TRIALS] = "searching",
        [SEARCH_NARROWING] = "dropping what does not matter",
        [SEARCH_REPLAYING] = "replaying both runs",
    };
    struct display *display = context;
    if (stage == SEARCH_TRIALS)
        display->trials_began_ns = units_host_ns();
    print_progress("%s", doing[stage]);
}

static void show_run(void *context, uint64_t number, enum cause cause,
                     const struct run_record *record) {
    const struct display *display = context;
    char outcome[OUTCOME_TEXT_SIZE];
    char id[DIGEST_HEX_SIZE];
    if (!display->json) {
        print_progress_end();
        printf("%-8s %3" PRIu64 ": %-16s %8" PRIu64 " steps  run %s\n", cause_name(cause), number,
               outcome_format(record->ending.outcome, outcome), record->ending.steps,
               names_shorten(&record->id, id));
        fflush(stdout);
    }
    double seconds = (double)(units_host_ns() - display->trials_began_ns + 1) / NS_PER_SECOND;
    if (number)
        print_progress("searching: %" PRIu64 " runs in %.0f s, %.1f a second", number + 1, seconds,
                       (double)number / seconds);
}

/* Not for a search that was told what to vary, or could not get going. */
static void suggest_more(const struct search_result *result, const struct arguments *arguments) {
    if (!result->found && result->unperturbed_verdict.passed && result->end != SEARCH_STOPPED &&
        !arguments_has(arguments, "vary") && !arguments_has(arguments, "json"))
        printf("To also vary seeds, directory order, the clock, speed and I/O, add --vary all.\n");
}

static uint64_t usable_cpus(void) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? (uint64_t)CPU_COUNT(&set) : 1;
}

static bool read_config(struct search_config *config, const struct arguments *arguments,
                        struct error *err) {
    config->jobs = usable_cpus();
    config->all = arguments_has(arguments, "all");
    config->narrow = !arguments_has(arguments, "no-narrow");
    config->cut_off = !arguments_has(arguments, "timeout");
    const char *strategy = arguments_value(arguments, "strategy");
    return scope_read(config, arguments, err) &&
           (!strategy || strategy_parse(&config->strategy, strategy, err)) &&
           arguments_time(arguments, "budget", &config->budget_ns, err) &&
           arguments_number(arguments, "jobs", 1, MAX_JOBS, &config->jobs, err) &&
           arguments_number(arguments, "search-seed", 0, UINT64_MAX, &config->seed, err);
}

static bool check_main(struct session *session, const struct arguments *arguments, int *status,
                       struct error *err) {
    struct display display = {.json = arguments_has(arguments, "json")};
    AUTO_SPEC struct run_spec spec = {0};
    AUTO_PROPERTIES struct properties properties = {0};
    struct search_config config = {
        .spec = &spec, .properties = &properties, .listener = {show_stage, show_run, &display}};
    if (!read_config(&config, arguments, err) || !properties_read(&properties, arguments, err) ||
        !scope_make_spec(&spec, &config, session, arguments, err) ||
        !artifacts_prepare(arguments, err))
        return false;

    AUTO_SEARCH_RESULT struct search_result result;
    bool ok = search_run(&result, &session->context, &config, err);
    print_progress_end();
    const struct run_record *failing = ok ? check_failing_run(&result) : NULL;
    if (!ok || (failing && !names_set_last(session->store, &failing->id, err)))
        return false;
    if (display.json && failing && failing->not_started)
        print_note("%s", failing->message);
    ok = check_report(session, arguments, &config, &result, status, err);
    ok = ok && (display.json || scope_suggest(session->store, &config, &result, err));
    if (ok)
        suggest_more(&result, arguments);
    fflush(stdout);
    /* A search that was stopped has no time left to execute a run again. */
    return ok && (result.end == SEARCH_STOPPED ||
                  artifacts_collect_stored(session, failing ? failing : &result.unperturbed.record,
                                           arguments, err));
}

static const struct option_group options = {
    "Search",
    (const struct option[]){
        {"schedules", "N",
         "How many trials to make. Default: up to 256 for each cause, or no limit with --budget.",
         0},
        {"budget", "TIME", "Stop trying after this much real time.", 0},
        {"jobs", "N", "How many to run at once. Default: one for each CPU, up to 32.", 'j'},
        {"search-seed", "N", "Which sequence of schedules. Default: 0.", 0},
        {"strategy", "NAME",
         "Use one way of choosing holds alone, to compare it with the mix: suspects, steered, "
         "blind or coin.",
         0},
        {"all", NULL, "Try them all and count each outcome, instead of stopping.", 0},
        {"no-narrow", NULL, "Do not drop the holds that make no difference.", 0},
        OPTION_JSON,
        {0},
    },
};

const struct command check_command = {
    .name = "check",
    .summary = "Search for a thread schedule that breaks a command",
    .description = "Runs a command, then runs it again with threads held back at chosen "
                   "instructions, until a run ends differently. Shows the holds that matter and "
                   "where the two runs part. Exits 0 if every run passed, 1 if runs ended "
                   "differently, and 2 if every run failed alike. Without --budget, the answer "
                   "does not depend on --jobs. Given a Nix derivation, it builds that as `rewind "
                   "nix` does, and outputs with another hash are a failure too.",
    .examples = "rewind check --root rootfs/ -- ./flaky_test\n"
                "rewind check --root image.tar --cwd /src --budget 10m -- make -j4 test\n"
                "rewind check --root image.tar --service redis-server --vary all -- pytest\n"
                "rewind check .#mylib --from-phase buildPhase\n"
                "rewind check --root rootfs/ --json -- ./flaky_test >holds.json",
    .operands = OPERANDS_DASHED_COMMAND,
    .groups = {&options, &scope_options, &property_options, &installable_options, &input_options,
               &artifact_options, &execution_options},
    .executes = true,
    .main = check_main,
};
