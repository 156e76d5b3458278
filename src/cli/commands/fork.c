#include "run/fork.h"
#include "cli/keep.h"
#include "cli/options/inputs.h"
#include "cli/options/plan.h"
#include "cli/print.h"
#include "report/run/summary.h"
#include "store/names.h"

#include <inttypes.h>

static const struct option changes[] = {
    {"schedule", "N", "From STEP on, hold threads back as this seed says. 0 holds none.", 0},
    {"decisions", "FILE", "From STEP on, apply exactly these holds instead.", 0},
    {"seed", "N", "At STEP, give the guest new randomness.", 0},
    OPTIONS_OF_VARIATION,
    {0},
};

static bool is_change(const struct option *option) {
    for (const struct option *change = changes; change->name; change++)
        if (option == change)
            return true;
    return false;
}

/* Any other input must agree with the parent, as it must for every command that takes a run. */
static bool load_parent(struct session *session, const struct arguments *arguments,
                        struct run_record *out, struct error *err) {
    AUTO_FREE struct given_option *kept = memory_new(arguments->option_count + 1, sizeof *kept);
    struct arguments others = {.options = kept, .operands = arguments->operands};
    for (size_t i = 0; i < arguments->option_count; i++)
        if (!is_change(arguments->options[i].option))
            kept[others.option_count++] = arguments->options[i];
    return session_load_run(session, &others, "fork", out, err);
}

/* The point borrows the holds of *settings. */
static bool read_change(struct fork_point *out, struct run_spec *settings,
                        const struct arguments *arguments, struct error *err) {
    if (!inputs_apply_settings(settings, arguments, err))
        return false;
    *out = (struct fork_point){
        .has_seed = arguments_has(arguments, "seed"),
        .has_schedule =
            arguments_has(arguments, "schedule") || arguments_has(arguments, "decisions"),
        .seed = settings->seed,
        .schedule = settings->schedule,
        .holds = settings->holds,
        .variation = settings->variation,
    };
    if (out->has_seed || out->has_schedule || !machine_variation_is_empty(&out->variation))
        return true;
    error_set(err, "a fork needs something to do differently");
    return error_hint(err, "give --schedule N, --decisions FILE, --seed N, --dir-order N, --clock "
                           "EDGE, --speed N, --io N or --disk N");
}

static void print_result(const struct run_record *fork, const struct run_record *parent) {
    const struct fork_point *point = &fork->spec.forks.items[fork->spec.forks.count - 1];
    AUTO_FREE char *line = summary_line(fork);
    AUTO_FREE char *origin = summary_origin(fork);
    printf("%s; %s\n", line, origin);
    if (point->instructions == record_last_moment(parent))
        print_note("the run had already ended there, so nothing could change");
    else if (digest_equal(&fork->ending.machine_hash, &parent->ending.machine_hash))
        print_note("that changed nothing: the fork is the same as its parent throughout");
}

static bool fork_main(struct session *session, const struct arguments *arguments,
                      int *status UNUSED, struct error *err) {
    AUTO_SPEC struct run_spec settings;
    AUTO_RECORD struct run_record parent = {0};
    AUTO_RECORDING struct recording recording = {0};
    struct fork_point change;
    struct position position;
    char id[DIGEST_HEX_SIZE];
    spec_init(&settings, 0);
    if (!read_change(&change, &settings, arguments, err) ||
        !load_parent(session, arguments, &parent, err))
        return false;
    if (!position_resolve(&position, arguments->operands.items[1], session->store, &parent, err) ||
        !fork_make(&recording, &session->context, &parent, position, &change, err))
        return error_wrap(err, "cannot fork %s", names_shorten(&parent.id, id));
    if (!keep_recording(&recording, session->store, err) ||
        !keep_explain(session->store, &recording.record, err))
        return false;
    if (arguments_has(arguments, "json"))
        print_json(summary_json(&recording.record));
    else
        print_result(&recording.record, &parent);
    return true;
}

static const struct option_group change_options = {"What changes", changes};
static const struct option_group options = {"Options", (const struct option[]){OPTION_JSON, {0}}};

const struct command fork_command = {
    .name = "fork",
    .summary = "Make a new run that is the same up to a step",
    .description = "Records a new run that is the same as RUN up to STEP, and from there has "
                   "another schedule or seed. STEP is a number, N+I for I instructions after step "
                   "N, `end` or `failure`. Exits 0 however the new run ends; `rewind log last` "
                   "prints its output.",
    .examples = "rewind fork last 120 --schedule 7\n"
                "rewind fork 3fa1c0de 120+5000 --seed 2 --json",
    .operands = OPERANDS_RUN,
    .more_operands = "STEP",
    .groups = {&change_options, &options, &execution_options},
    .executes = true,
    .main = fork_main,
};
