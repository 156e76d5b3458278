#include "cli/options/check_scope.h"

#include "cli/options/inputs.h"
#include "cli/options/nix_inputs.h"
#include "cli/print.h"
#include "report/run/build.h"
#include "run/needs.h"
#include "store/names.h"

#include <stdlib.h>
#include <string.h>

const struct option_group scope_options = {
    "What varies, and from where",
    (const struct option[]){
        {"vary", "LIST",
         "Any of schedule (the default), seed, dirents, clock, speed, io and disk, with commas "
         "between; or all, which is all but disk. They take turns.",
         0},
        {"seeds", "N", "Also try N seeds.", 0},
        {"dirents", "N", "Also try N orders of listing directories.", 0},
        {"from-log", "REGEX",
         "Share one run up to the first line of output that matches, and vary only the rest.", 0},
        {"schedule-from", "STEP", "The same, up to this step.", 0},
        {"from-phase", "NAME",
         "The same, up to this phase of a derivation. Default: checkPhase, if it has one.", 0},
        {"run", "RUN", "Search around a recorded run, instead of a command.", 0},
        {0},
    },
};

static bool list_causes(struct cause_limits *limits, const char *list, struct error *err) {
    AUTO_FREE char *copy = memory_copy_string(list);
    char *rest = copy;
    for (const char *word; (word = strsep(&rest, ","));) {
        enum cause cause = 0;
        word += strspn(word, " ");
        if (strcmp(word, "all") == 0) {
            for (; cause < CAUSE_COUNT; cause++)
                limits->listed[cause] |= cause_is_in_all(cause);
        } else if (cause_parse(&cause, word)) {
            limits->listed[cause] = true;
        } else {
            error_set(err, "--vary has no cause '%s'", word);
            return error_hint(
                err, "give any of schedule, seed, dirents, clock, speed, io and disk, or all");
        }
    }
    return true;
}

static bool read_causes(struct cause_limits *limits, const struct arguments *arguments,
                        struct error *err) {
    size_t index = 0;
    limits->listed[CAUSE_SCHEDULE] = !arguments_has(arguments, "vary");
    for (const char *list; (list = arguments_next(arguments, "vary", &index));)
        if (!list_causes(limits, list, err))
            return false;
    limits->listed_in_all = arguments_has(arguments, "budget") ? UINT64_MAX : 0;
    if (!arguments_number(arguments, "schedules", 0, UINT32_MAX, &limits->listed_in_all, err) ||
        !arguments_number(arguments, "seeds", 0, UINT32_MAX, &limits->extra[CAUSE_SEED], err) ||
        !arguments_number(arguments, "dirents", 0, UINT32_MAX, &limits->extra[CAUSE_DIRENTS], err))
        return false;
    /* A cause with a number of its own gets just that many. */
    limits->listed[CAUSE_SEED] &= !arguments_has(arguments, "seeds");
    limits->listed[CAUSE_DIRENTS] &= !arguments_has(arguments, "dirents");
    if (arguments_has(arguments, "schedules") && limits->listed_in_all == 0)
        memset(limits->listed, 0, sizeof limits->listed);
    return true;
}

/* Each way to choose the branch comes down to a position or a line of output. */
static bool read_branch(struct branch_choice *from, const struct arguments *arguments,
                        struct error *err) {
    const char *step = arguments_value(arguments, "schedule-from");
    from->log = arguments_value(arguments, "from-log");
    from->phase = arguments_value(arguments, "from-phase");
    from->has_position = step != NULL;
    if (step && !arguments_has(arguments, "run")) {
        if (strcmp(step, "end") == 0 || strcmp(step, "failure") == 0)
            return error_set(err, "--schedule-from %s needs --run, to say of which run", step);
        if (!position_parse(&from->position, step, NULL, &(struct run_record){0}, err))
            return error_wrap(err, "--schedule-from");
    }
    return branch_check_choice(from, err) || error_wrap(err, "--from-log");
}

bool scope_read(struct search_config *config, const struct arguments *arguments,
                struct error *err) {
    return read_causes(&config->causes, arguments, err) &&
           read_branch(&config->from, arguments, err);
}

static bool load_run(struct run_spec *out, struct search_config *config, struct session *session,
                     const struct arguments *arguments, struct error *err) {
    const char *step = arguments_value(arguments, "schedule-from");
    if (arguments->operands.count || nix_inputs_are_given(arguments))
        return error_set(err, "--run takes the place of a command: give only one of them");
    struct arguments naming = *arguments;
    CLEANUP(string_list_free) struct string_list name = {0};
    string_list_add(&name, arguments_value(arguments, "run"));
    naming.operands = name;
    AUTO_RECORD struct run_record run = {0};
    char id[DIGEST_HEX_SIZE];
    if (!session_load_run(session, &naming, "check", &run, err))
        return false;
    if (!needs_check(session->store, &run, err) || !record_check_spec(&run, &run.spec, err) ||
        (step && !position_resolve(&config->from.position, step, session->store, &run, err)))
        return error_wrap(err, "cannot check %s", names_shorten(&run.id, id));
    spec_copy(out, &run.spec);
    free(session->root_name);
    session->root_name = memory_copy_string(run.root_name);
    session->context.root_name = session->root_name;
    return true;
}

static bool make_spec(struct run_spec *out, struct search_config *config, struct session *session,
                      const struct arguments *arguments, struct error *err) {
    if (arguments_has(arguments, "run"))
        return load_run(out, config, session, arguments, err);
    if (!nix_inputs_are_given(arguments))
        return inputs_make_spec(out, session, arguments, err);
    if (arguments->operands.count)
        return error_set(err, "a derivation takes the place of a command: give only one of them");
    AUTO_NIX_INPUTS struct nix_inputs inputs = {0};
    return nix_inputs_make_spec(out, &inputs, session, arguments, arguments->installable, err);
}

bool scope_make_spec(struct run_spec *out, struct search_config *config, struct session *session,
                     const struct arguments *arguments, struct error *err) {
    struct branch_choice *from = &config->from;
    if (!make_spec(out, config, session, arguments, err))
        return false;
    if (from->phase && !out->derivation) {
        error_set(err, "--from-phase is for a Nix derivation, and a command has no phases");
        return error_hint(err, "--from-log takes a line of its output instead");
    }
    from->prefers_tests = out->derivation && !branch_is_needed(out, from);
    return true;
}

bool scope_suggest(const struct store *store, const struct search_config *config,
                   const struct search_result *result, struct error *err) {
    if (!config->from.prefers_tests || result->found || !result->unperturbed_verdict.passed)
        return true;
    AUTO_BUILD struct build build;
    if (!build_load(&build, store, &result->unperturbed.record, err))
        return false;
    for (size_t i = 0; i < build.phase_count; i++) {
        const char *name = build.phases[i].name;
        if (!build_phase_runs_tests(name, strlen(name)))
            continue;
        printf("It was built once, and varied only from ");
        print_escaped(stdout, name);
        printf(". To vary the whole build, add --schedule-from 0.\n");
        break;
    }
    return true;
}
