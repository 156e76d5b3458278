#include "report/check/counts.h"

#include "store/names.h"

#include <inttypes.h>
#include <string.h>

enum { SHOWN_ROWS = 20 };

static void say_rest(struct buffer *out, size_t rows) {
    if (rows > SHOWN_ROWS)
        buffer_format(out, "  and %zu more, which --json lists\n", rows - SHOWN_ROWS);
}

void check_counts_say_groups(struct buffer *out, const struct verdict_counts *verdicts,
                             const struct string_list *locations) {
    uint64_t runs = 0;
    for (size_t i = 0; i < verdicts->group_count; i++)
        runs += verdicts->groups[i].count;
    buffer_format(out, "\nOutcomes of %" PRIu64 " runs:\n", runs);
    for (size_t i = 0; i < verdicts->group_count && i < SHOWN_ROWS; i++) {
        const struct verdict_group *group = &verdicts->groups[i];
        char id[DIGEST_HEX_SIZE];
        buffer_format(out, "  %6" PRIu64 ", first in %s: %s\n", group->count,
                      names_shorten(&group->first, id), group->title);
        if (*locations->items[i])
            buffer_format(out, "          in %s\n", locations->items[i]);
    }
    say_rest(out, verdicts->group_count);
}

static void say_observation(struct buffer *out, const struct observation *observation,
                            const struct observation_count *count) {
    char id[DIGEST_HEX_SIZE];
    buffer_format(out, "  ");
    if (observation->kind == OBSERVATION_SOMETIMES) {
        text_quote(out, observation->name, strlen(observation->name));
        buffer_format(out, ", reached in %" PRIu64 " run%s\n", count->runs, plural(count->runs));
        return;
    }
    text_escape(out, observation->suite, strlen(observation->suite));
    buffer_format(out, "%s", *observation->suite ? "." : "");
    text_escape(out, observation->name, strlen(observation->name));
    buffer_format(out, ": %" PRIu64 " of %" PRIu64 " run%s, first in %s\n", count->failures,
                  count->runs, plural(count->runs), names_shorten(&count->first_failure, id));
}

static void say_kind(struct buffer *out, const struct verdict_counts *verdicts,
                     enum observation_kind kind, const char *title) {
    size_t rows = 0;
    for (size_t i = 0; i < verdicts->seen.observation_count; i++) {
        const struct observation *observation = &verdicts->seen.observations[i];
        if (observation->kind != kind ||
            (kind == OBSERVATION_SOMETIMES ? observation->satisfied : !observation->failure))
            continue;
        if (rows++ == 0)
            buffer_format(out, "\n%s:\n", title);
        if (rows <= SHOWN_ROWS)
            say_observation(out, observation, &verdicts->counts[i]);
    }
    say_rest(out, rows);
}

void check_counts_say_observations(struct buffer *out, const struct verdict_counts *verdicts) {
    say_kind(out, verdicts, OBSERVATION_TEST_CASE, "Tests that failed");
    say_kind(out, verdicts, OBSERVATION_SOMETIMES, "No run satisfied these `sometimes`");
}

void check_counts_say_unmatched(struct buffer *out, const struct verdict_counts *verdicts) {
    for (size_t i = 0; i < verdicts->seen.observation_count; i++) {
        const struct observation *observation = &verdicts->seen.observations[i];
        if (observation->kind != OBSERVATION_PATTERN || observation->satisfied)
            continue;
        buffer_format(out, " The pattern of ");
        text_quote(out, observation->name, strlen(observation->name));
        buffer_format(out, " matched no file in any run, so it checked nothing.");
    }
}

uint64_t check_counts_failures(const struct verdict_counts *verdicts) {
    uint64_t count = 0;
    for (size_t i = 0; i < verdicts->group_count; i++)
        count += verdicts->groups[i].passed ? 0 : verdicts->groups[i].count;
    return count;
}

static json_t *id_json(const struct digest *id) {
    char text[DIGEST_HEX_SIZE];
    return json_string(names_shorten(id, text));
}

static void add_groups(json_t *object, const struct verdict_counts *verdicts) {
    json_t *outcomes = json_object();
    json_t *groups = json_array();
    for (size_t i = 0; i < verdicts->group_count; i++) {
        const struct verdict_group *group = &verdicts->groups[i];
        char outcome[OUTCOME_TEXT_SIZE];
        outcome_format(group->outcome, outcome);
        json_int_t before = json_integer_value(json_object_get(outcomes, outcome));
        json_object_set_new(outcomes, outcome, json_of_number((uint64_t)before + group->count));
        json_array_append_new(
            groups,
            json_pack("{s:s, s:b, s:o, s:o, s:o, s:o}", "outcome", outcome, "passed", group->passed,
                      "property", json_of_text(group->property), "text", json_of_text(group->title),
                      "runs", json_of_number(group->count), "first", id_json(&group->first)));
    }
    json_object_set_new(object, "outcomes", outcomes);
    json_object_set_new(object, "groups", groups);
}

static void add_observations(json_t *object, const struct verdict_counts *verdicts) {
    json_t *tests = json_array();
    json_t *unsatisfied = json_array();
    json_t *unmatched = json_array();
    for (size_t i = 0; i < verdicts->seen.observation_count; i++) {
        const struct observation *observation = &verdicts->seen.observations[i];
        const struct observation_count *count = &verdicts->counts[i];
        if (observation->kind == OBSERVATION_TEST_CASE)
            json_array_append_new(
                tests,
                json_pack("{s:o, s:o, s:o, s:o, s:o}", "suite", json_of_text(observation->suite),
                          "name", json_of_text(observation->name), "runs",
                          json_of_number(count->runs), "failures", json_of_number(count->failures),
                          "first_failure",
                          count->failures ? id_json(&count->first_failure) : json_null()));
        else if (!observation->satisfied)
            json_array_append_new(observation->kind == OBSERVATION_PATTERN ? unmatched
                                                                           : unsatisfied,
                                  json_of_text(observation->name));
    }
    json_object_set_new(object, "tests", tests);
    json_object_set_new(object, "never_satisfied", unsatisfied);
    json_object_set_new(object, "never_matched", unmatched);
}

void check_counts_add_json(json_t *object, const struct verdict_counts *verdicts) {
    add_groups(object, verdicts);
    add_observations(object, verdicts);
}
