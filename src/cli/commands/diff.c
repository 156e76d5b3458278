#include "base/u64_map.h"
#include "cli/commands/commands.h"
#include "cli/common/stored_run.h"
#include "cli/exit_status.h"
#include "cli/print.h"
#include "report/run/event.h"
#include "report/run/summary.h"
#include "store/names.h"
#include "trace/compare.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SIDES = 2, SHOWN_THREADS = 5 };

struct diff {
    struct run_record records[SIDES];
    struct trace *traces[SIDES];
    char names[SIDES][DIGEST_HEX_SIZE];
    struct string_list inputs; /* the fields that differ */
    struct trace_divergences divergences;
    /* Of a difference in numbers alone that comes before all those, or both TRACE_NO_EVENT. */
    struct trace_divergence earlier;
    bool identical;      /* in every event */
    uint64_t first_step; /* that is not, if there is one */
};

static void diff_free(struct diff *diff) {
    for (size_t side = 0; side < SIDES; side++) {
        trace_close(diff->traces[side]);
        record_free(&diff->records[side]);
    }
    string_list_free(&diff->inputs);
    free(diff->divergences.items);
}

static bool field_differs(const struct diff *diff, const char *name) {
    size_t ours = 0;
    size_t theirs = 0;
    for (;;) {
        const char *first = fields_next(&diff->records[0].fields, name, &ours);
        const char *second = fields_next(&diff->records[1].fields, name, &theirs);
        if (!first || !second || strcmp(first, second) != 0)
            return first || second;
    }
}

static void compare_inputs(struct diff *diff) {
    AUTO_U64_MAP struct u64_map seen = {0};
    for (size_t side = 0; side < SIDES; side++) {
        const struct string_list *names = &diff->records[side].fields.names;
        for (size_t i = 0; i < names->count; i++) {
            const char *name = names->items[i];
            if ((*u64_map_at(&seen, hash_bytes(0, name, strlen(name))))++ == 0 &&
                field_differs(diff, name))
                string_list_add(&diff->inputs, name);
        }
    }
}

static bool open_runs(struct diff *diff, struct session *session, const struct run_reference *first,
                      const char *second, struct error *err) {
    if (!stored_run_load(&diff->records[0], session, first, "compare", err) ||
        !session_load_run(session, second, &diff->records[1], err))
        return false;
    char models[SIDES][TIME_MODEL_TEXT_SIZE];
    for (size_t side = 0; side < SIDES; side++) {
        const struct run_record *record = &diff->records[side];
        names_shorten(&record->id, diff->names[side]);
        time_model_format(record->spec.time_model, models[side]);
        if (!record_open_trace(&diff->traces[side], session->store, record, err))
            return false;
    }
    return strcmp(models[0], models[1]) == 0 ||
           error_set(err, "cannot compare runs under different time models: %s has %s, and %s %s",
                     diff->names[0], models[0], diff->names[1], models[1]);
}

static bool find_first_step(struct diff *diff, struct error *err) {
    uint64_t index = 0;
    if (!trace_compare_exactly(diff->traces[0], diff->traces[1], &index, err))
        return false;
    diff->identical = index == TRACE_NO_EVENT;
    diff->first_step = UINT64_MAX;
    for (size_t side = 0; side < SIDES; side++) {
        const struct event *event = NULL;
        if (index >= trace_length(diff->traces[side]))
            continue;
        if (!trace_get(diff->traces[side], index, &event, err))
            return false;
        if (event->step < diff->first_step)
            diff->first_step = event->step;
    }
    return true;
}

/* Numbers differ for harmless reasons, as pids and times do, so they count for less. But a wrong
 * result is a number too, and then it is the first sign of what follows. */
static bool compare(struct diff *diff, struct error *err) {
    struct trace_divergences strict = {0};
    diff->earlier = (struct trace_divergence){TRACE_NO_EVENT, TRACE_NO_EVENT};
    bool ok = find_first_step(diff, err) &&
              trace_compare_threads(diff->traces[0], diff->traces[1], TRACE_LOOSE,
                                    &diff->divergences, err) &&
              trace_compare_threads(diff->traces[0], diff->traces[1], TRACE_NUMBERS, &strict, err);
    if (diff->divergences.count == 0) {
        diff->divergences = strict;
        return ok;
    }
    if (strict.count > 0 && strict.items[0].actual < diff->divergences.items[0].actual)
        diff->earlier = strict.items[0];
    free(strict.items);
    return ok;
}

static bool print_divergence(const struct diff *diff, struct trace_divergence divergence,
                             struct error *err) {
    const uint64_t indexes[SIDES] = {divergence.expected, divergence.actual};
    for (size_t side = 0; side < SIDES; side++) {
        AUTO_FREE char *line = NULL;
        if (indexes[side] != TRACE_NO_EVENT &&
            !event_to_line(diff->traces[side], indexes[side], &line, err))
            return false;
        printf("  %s  %s\n", diff->names[side], line ? line : "that thread does nothing more");
    }
    return true;
}

static bool print_divergences(const struct diff *diff, size_t most, struct error *err) {
    const struct trace_divergences *divergences = &diff->divergences;
    for (size_t i = 0; i < divergences->count && i < most; i++) {
        printf("\n%s", i == 0   ? "They first behave differently here:\n"
                       : i == 1 ? "Where each other thread first does:\n"
                                : "");
        if (!print_divergence(diff, divergences->items[i], err))
            return false;
    }
    if (divergences->count > most)
        printf("\n  and %zu more, which --all shows\n", divergences->count - most);
    if (diff->earlier.actual == TRACE_NO_EVENT)
        return true;
    printf("\nBefore that, only numbers or temporary names differ, first here:\n");
    return print_divergence(diff, diff->earlier, err);
}

static bool print_text(const struct diff *diff, bool all, struct error *err) {
    for (size_t side = 0; side < SIDES; side++) {
        AUTO_FREE char *line = summary_line(&diff->records[side]);
        printf("%s\n", line);
    }
    for (size_t i = 0; i < diff->inputs.count; i++) {
        printf("%s", i == 0 ? "\nTheir inputs differ in: " : ", ");
        print_escaped(stdout, diff->inputs.items[i]);
    }
    printf("%s", diff->inputs.count ? ".\n" : "\n");
    if (diff->identical) {
        printf("Their events are identical.\n");
        return true;
    }
    printf("Their events are identical before step %" PRIu64 ".\n", diff->first_step);
    if (diff->divergences.count == 0)
        printf(
            "Every thread does the same things in both; only the order or the timing differs.\n");
    return print_divergences(diff, all ? SIZE_MAX : SHOWN_THREADS, err);
}

static bool add_divergence_json(json_t *array, const struct diff *diff,
                                struct trace_divergence divergence, struct error *err) {
    static const char *const keys[SIDES] = {"a", "b"};
    const uint64_t indexes[SIDES] = {divergence.expected, divergence.actual};
    json_t *object = json_object();
    json_array_append_new(array, object);
    for (size_t side = 0; side < SIDES; side++) {
        const struct event *event = NULL;
        if (indexes[side] != TRACE_NO_EVENT &&
            !trace_get(diff->traces[side], indexes[side], &event, err))
            return false;
        json_object_set_new(object, keys[side], event ? event_to_json(event) : json_null());
    }
    return true;
}

static bool print_as_json(const struct diff *diff, struct error *err) {
    json_t *threads = json_array();
    json_t *earlier = json_array();
    bool ok = diff->earlier.actual == TRACE_NO_EVENT ||
              add_divergence_json(earlier, diff, diff->earlier, err);
    for (size_t i = 0; ok && i < diff->divergences.count; i++)
        ok = add_divergence_json(threads, diff, diff->divergences.items[i], err);
    if (ok)
        print_json(json_pack(
            "{s:o, s:o, s:o, s:b, s:o, s:O?, s:O?, s:O}", "a", summary_json(&diff->records[0]), "b",
            summary_json(&diff->records[1]), "inputs", json_of_list(&diff->inputs), "identical",
            diff->identical, "step",
            diff->identical ? json_null() : json_of_number(diff->first_step), "first",
            json_array_get(threads, 0), "earlier", json_array_get(earlier, 0), "threads", threads));
    json_decref(threads);
    json_decref(earlier);
    return ok;
}

static bool diff_main(struct session *session, const struct arguments *arguments, int *status,
                      struct error *err) {
    CLEANUP(diff_free) struct diff diff = {0};
    AUTO_RUN_REFERENCE struct run_reference first = {0};
    if (!run_reference_read(&first, arguments, err) ||
        !open_runs(&diff, session, &first, arguments->operands.items[1], err) ||
        !compare(&diff, err))
        return false;
    compare_inputs(&diff);
    if (arguments_has(arguments, "exit-code") &&
        (diff.divergences.count > 0 ||
         !outcome_equal(diff.records[0].ending.outcome, diff.records[1].ending.outcome)))
        *status = EXIT_DIFFERENT;
    return arguments_has(arguments, "json")
               ? print_as_json(&diff, err)
               : print_text(&diff, arguments_has(arguments, "all"), err);
}

static const struct option_group options = {
    "Options",
    (const struct option[]){
        {"all", .help = "Show every thread that differs. Default: the first five."},
        {"exit-code",
         .help = "Exit with status 1 if a thread behaves differently or the outcomes differ."},
        OPTION_JSON,
        {0},
    },
};

const struct command diff_command = {
    .name = "diff",
    .summary = "Show where two runs first behave differently",
    .description =
        "Compares each thread of one run with the same thread of another, and shows where they "
        "first differ. Use it on a passing run and a failing one. It compares what each thread did "
        "and not when, so steps and ids that have only shifted do not count as differences.",
    .examples = "rewind diff 3fa1c0de last\n"
                "rewind diff 3fa1c0de 77b2e019 --json",
    .operand = &run_operand,
    .more_operands = "RUN",
    .groups = {&options},
    .main = diff_main,
};
