#include "cli/check_report.h"

#include "cli/decisions.h"
#include "cli/print.h"
#include "cli/summary.h"
#include "store/names.h"
#include "trace/compare.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { TAIL_LINES = 6, TAIL_BYTES = 1000 };

static const struct run_record *different_run(const struct search_result *result) {
    return result->found ? &result->different.recording.record : NULL;
}

static const struct run_record *choose_run(const struct search_result *result, bool passed) {
    if (result->found && result->different.verdict.passed == passed)
        return different_run(result);
    return result->unperturbed_verdict.passed == passed ? &result->unperturbed.record : NULL;
}

const struct run_record *check_failing_run(const struct search_result *result) {
    return choose_run(result, false);
}

/* A line about each run's event where they part, or NULL if that thread did nothing more. */
struct parting {
    char *unperturbed, *different;
};

static void parting_free(struct parting *parting) {
    free(parting->unperturbed);
    free(parting->different);
}

static bool find_parting(struct parting *out, const struct store *store,
                         const struct search_result *result, struct error *err) {
    AUTO_TRACE struct trace *expected = NULL;
    AUTO_TRACE struct trace *actual = NULL;
    struct trace_parting at;
    return record_open_trace(&expected, store, &result->unperturbed.record, err) &&
           record_open_trace(&actual, store, different_run(result), err) &&
           trace_compare(expected, actual, &at, err) &&
           (at.expected == TRACE_NO_EVENT ||
            story_tell_event(expected, at.expected, &out->unperturbed, err)) &&
           (at.actual == TRACE_NO_EVENT ||
            story_tell_event(actual, at.actual, &out->different, err));
}

static bool keep_tail(void *context, uint64_t index UNUSED, const struct event *event) {
    struct buffer *tail = context;
    buffer_append(tail, event->data, event->size);
    if (tail->size > TAIL_BYTES) {
        memmove(tail->data, tail->data + tail->size - TAIL_BYTES, TAIL_BYTES);
        buffer_truncate(tail, TAIL_BYTES);
    }
    return true;
}

static bool print_output_tail(const struct store *store, const struct run_record *record,
                              struct error *err) {
    AUTO_TRACE struct trace *trace = NULL;
    AUTO_BUFFER struct buffer tail = {0};
    if (!record_open_trace(&trace, store, record, err) ||
        !trace_visit(trace, trace_query_kinds(event_kind_bit(EVENT_OUTPUT)), keep_tail, &tail, err))
        return false;
    size_t end = tail.size - (tail.size && tail.data[tail.size - 1] == '\n');
    size_t start = end;
    for (size_t lines = 1; start > 0 && (tail.data[start - 1] != '\n' || lines++ < TAIL_LINES);)
        start--;
    if (start < end)
        printf("\nIts output ends:\n");
    while (start < end) {
        const uint8_t *newline = memchr(tail.data + start, '\n', end - start);
        size_t length = newline ? (size_t)(newline - tail.data) - start : end - start;
        AUTO_BUFFER struct buffer line = {0};
        text_escape(&line, tail.data + start, length);
        printf("  %s\n", (const char *)line.data);
        start += length + 1;
    }
    return true;
}

static bool print_failure(const struct store *store, const struct run_record *record,
                          struct error *err) {
    AUTO_STORY struct story story;
    if (!story_read(&story, store, record, err))
        return false;
    AUTO_FREE char *explanation = summary_explanation(record);
    if (explanation || story.ending.count)
        printf("\nHow it fails:\n");
    if (explanation) {
        printf("  ");
        print_escaped(stdout, explanation);
        putchar('\n');
    }
    story_print_ending(&story, stdout);
    return print_output_tail(store, record, err);
}

static void print_run(const char *label, const struct run_record *record) {
    AUTO_FREE char *line = summary_line(record);
    printf("  %-12s %s\n", label, line);
}

static void print_outcomes(const struct search_result *result) {
    printf("\nOutcomes of %" PRIu64 " runs:\n", result->runs);
    for (size_t i = 0; i < result->census.group_count; i++) {
        const struct census_group *group = &result->census.groups[i];
        char id[DIGEST_HEX_SIZE];
        printf("  %6" PRIu64 ", first in %s: %s\n", group->count, names_shorten(&group->first, id),
               group->title);
    }
}

static bool print_holds(const struct store *store, const struct search_result *result,
                        struct error *err) {
    AUTO_STORY struct story story;
    if (!story_read(&story, store, different_run(result), err))
        return false;
    printf("\nIt takes %zu hold%s", story.hold_count, plural(story.hold_count));
    if (story.hold_count < result->holds_before_narrowing)
        printf(", narrowed from %zu", result->holds_before_narrowing);
    printf(":\n");
    story_print_holds(&story, stdout);
    return true;
}

static void print_cause(const struct trial *trial) {
    AUTO_FREE char *flag = cause_flag(trial);
    AUTO_FREE char *meaning = cause_describe(trial);
    printf("\nIt takes only %s: %s.\n", flag, meaning);
}

static bool print_difference(const struct store *store, const struct search_result *result,
                             struct error *err) {
    const struct run_record *failing = check_failing_run(result);
    CLEANUP(parting_free) struct parting parting = {0};
    bool held = result->different.cause == CAUSE_SCHEDULE;
    const char *label = held ? "with holds" : "varied";
    printf("\n%s changes how the command ends, found in %" PRIu64 " runs. %s\n",
           cause_subject(result->different.cause), result->tried,
           result->end == SEARCH_STOPPED ? "The search was stopped before replaying it."
                                         : "Both of these replay exactly.");
    print_run("unperturbed", &result->unperturbed.record);
    print_run(label, different_run(result));
    if (!held)
        print_cause(&result->different);
    if ((held && !print_holds(store, result, err)) || !find_parting(&parting, store, result, err))
        return false;
    if (parting.unperturbed || parting.different) {
        const char *nothing = "that thread does nothing more";
        printf("\nWhere they part:\n  %-12s %s\n  %-12s %s\n", "unperturbed",
               parting.unperturbed ? parting.unperturbed : nothing, label,
               parting.different ? parting.different : nothing);
    }
    if (!print_failure(store, failing, err))
        return false;
    if (result->different.timeout_ns)
        printf("\nIt was given that timeout for doing far more work than the unperturbed run. If "
               "it is only slow,\ngive a --timeout of your own.\n");
    char id[DIGEST_HEX_SIZE];
    printf("\nTo see it again:\n  rewind replay %s\n", names_shorten(&failing->id, id));
    return true;
}

static bool print_sameness(const struct store *store, const struct search_result *result,
                           struct error *err) {
    static const char *const reasons[] = {
        [SEARCH_COMPLETE] = "",
        [SEARCH_NO_THREADS] =
            " It never has two threads or processes, so it has no other schedule.",
        [SEARCH_DECIDED] = "",
        [SEARCH_OUT_OF_BUDGET] = " The budget is used up.",
        [SEARCH_STOPPED] = " The search was stopped.",
    };
    const struct run_record *failing = check_failing_run(result);
    char outcome[OUTCOME_TEXT_SIZE];
    if (result->runs == 1)
        printf("\nThe one run %s", failing ? "failed" : "passed");
    else
        printf("\nAll %" PRIu64 " runs %s", result->runs, failing ? "failed alike" : "passed");
    if (failing)
        printf(", with %s", outcome_format(failing->ending.outcome, outcome));
    printf(".%s\n", failing && failing->not_started ? "" : reasons[result->end]);
    return !failing || print_failure(store, failing, err);
}

static bool print_as_text(const struct store *store, const struct search_result *result,
                          const struct search_config *config, struct error *err) {
    if (config->all && result->found)
        print_outcomes(result);
    return result->found ? print_difference(store, result, err)
                         : print_sameness(store, result, err);
}

static json_t *outcomes_json(const struct search_result *result) {
    json_t *object = json_object();
    for (size_t i = 0; i < result->census.group_count; i++) {
        const struct census_group *group = &result->census.groups[i];
        char outcome[OUTCOME_TEXT_SIZE];
        json_int_t before =
            json_integer_value(json_object_get(object, outcome_format(group->outcome, outcome)));
        json_object_set_new(object, outcome, json_of_number((uint64_t)before + group->count));
    }
    return object;
}

static bool print_as_json(const struct store *store, const struct search_result *result,
                          struct error *err) {
    AUTO_STORY struct story story = {0};
    CLEANUP(parting_free) struct parting parting = {0};
    if (result->found && !(story_read(&story, store, different_run(result), err) &&
                           find_parting(&parting, store, result, err)))
        return false;
    json_t *object = json_object();
    json_object_set_new(object, "found", json_boolean(result->found));
    json_object_set_new(object, "tried", json_of_number(result->tried));
    json_object_set_new(object, "passing", summary_json_id(choose_run(result, true)));
    json_object_set_new(object, "failing", summary_json_id(choose_run(result, false)));
    json_object_set_new(object, "cause",
                        json_of_text(result->found ? cause_name(result->different.cause) : NULL));
    json_object_set_new(object, "decisions", decisions_to_json(&story));
    json_object_set_new(object, "unperturbed", summary_json_id(&result->unperturbed.record));
    json_object_set_new(object, "perturbed", summary_json_id(different_run(result)));
    json_object_set_new(object, "parting",
                        result->found ? json_pack("{s:o, s:o}", "unperturbed",
                                                  json_of_text(parting.unperturbed), "perturbed",
                                                  json_of_text(parting.different))
                                      : json_null());
    json_object_set_new(object, "runs", json_of_number(result->runs));
    json_object_set_new(object, "outcomes", outcomes_json(result));
    json_object_set_new(object, "stopped", json_boolean(result->end == SEARCH_STOPPED));
    print_json(object);
    return true;
}

static int exit_status(const struct search_result *result) {
    if (result->found || result->unperturbed_verdict.findings.count > 0)
        return EXIT_DIFFERENT;
    if (result->end == SEARCH_STOPPED)
        return EXIT_HUNG;
    return check_failing_run(result) ? EXIT_ALL_FAILED : 0;
}

bool check_report(struct session *session, const struct arguments *arguments,
                  const struct search_config *config, const struct search_result *result,
                  int *status, struct error *err) {
    *status = exit_status(result);
    return arguments_has(arguments, "json") ? print_as_json(session->store, result, err)
                                            : print_as_text(session->store, result, config, err);
}
