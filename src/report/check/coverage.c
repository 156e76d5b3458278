#include "report/check/coverage.h"

#include <inttypes.h>
#include <string.h>

/* Far more trials than any search makes, and far too few for a sum to overflow. */
#define MAX_COUNT (1ULL << 40)

static const struct {
    const char *key, *words;
} omissions[OMISSION_COUNT] = {
    [OMISSION_NO_TURN] = {"no_turn", "the search ended before its turn"},
    [OMISSION_NOT_ASKED] = {"not_asked", "only if --vary asks for it"},
    [OMISSION_NOT_FELT] = {"not_felt", NULL},
    [OMISSION_OLD_KERNEL] = {"old_kernel", "the run was recorded by an earlier release"},
    [OMISSION_NEEDS_SUITE] = {"needs_suite", "only `rewind suite` varies it"},
};

static bool is_omitted(const struct search_coverage *coverage, enum cause cause,
                       enum omission omission) {
    return !coverage->trials[cause] && coverage->omissions[cause] == omission;
}

static void say_trials(struct buffer *out, const struct search_coverage *coverage) {
    AUTO_BUFFER struct buffer list = {0};
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (coverage->trials[cause])
            buffer_format(&list, "%s%s %" PRIu64, list.size ? ", " : "", cause_name(cause),
                          coverage->trials[cause]);
    buffer_format(out, "\nTrials: %s.", list.size ? (const char *)list.data : "none");
    if (coverage->combined)
        buffer_format(out, " Causes were combined in %" PRIu64 " of them.", coverage->combined);
    buffer_format(out, "\n");
}

static void say_races(struct buffer *out, const struct search_coverage *coverage) {
    buffer_format(out, "Races: %" PRIu64 " seen", coverage->races);
    if (coverage->is_sampled)
        buffer_format(out, " in a part of the run's accesses");
    if (coverage->races)
        buffer_format(out, ", and %" PRIu64 " of them reversed", coverage->reversed_races);
    buffer_format(out, ".%s\n",
                  coverage->is_sampled || coverage->reversed_races < coverage->races
                      ? " A longer --budget tries more."
                      : "");
}

static void say_omissions(struct buffer *out, const struct search_coverage *coverage) {
    buffer_format(out, "Not tried:\n");
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (is_omitted(coverage, cause, OMISSION_NOT_FELT))
            buffer_format(out, "  %s: the unperturbed run %s\n", cause_name(cause),
                          cause_type(cause)->not_felt);
    for (enum omission omission = 0; omission < OMISSION_COUNT; omission++) {
        AUTO_BUFFER struct buffer list = {0};
        for (enum cause cause = 0; omissions[omission].words && cause < CAUSE_COUNT; cause++)
            if (is_omitted(coverage, cause, omission))
                buffer_format(&list, "%s%s", list.size ? ", " : "", cause_name(cause));
        if (list.size)
            buffer_format(out, "  %s: %s\n", (const char *)list.data, omissions[omission].words);
    }
}

void check_coverage_say(struct buffer *out, const struct search_coverage *coverage) {
    say_trials(out, coverage);
    if (coverage->trials[CAUSE_SCHEDULE] && coverage->omissions[CAUSE_SCHEDULE] == OMISSION_NO_TURN)
        say_races(out, coverage);
    say_omissions(out, coverage);
}

json_t *check_coverage_json(const struct search_coverage *coverage) {
    json_t *trials = json_object();
    json_t *not_tried = json_object();
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (coverage->trials[cause])
            json_object_set_new(trials, cause_name(cause), json_of_number(coverage->trials[cause]));
        else
            json_object_set_new(not_tried, cause_name(cause),
                                json_string(omissions[coverage->omissions[cause]].key));
    }
    return json_pack("{s:o, s:o, s:o, s:o, s:b, s:o}", "trials", trials, "combined",
                     json_of_number(coverage->combined), "races", json_of_number(coverage->races),
                     "races_reversed", json_of_number(coverage->reversed_races), "sampled",
                     coverage->is_sampled, "not_tried", not_tried);
}

static uint64_t count_in(const json_t *object, const char *key) {
    double number = json_number_value(json_object_get(object, key));
    return number >= 0 && number <= MAX_COUNT ? (uint64_t)number : 0;
}

/* Every shard sees the same races, and each race has its first trial in only one of them. */
void check_coverage_add_json(struct search_coverage *sum, const json_t *json) {
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const char *name = cause_name(cause);
        const char *key =
            json_string_value(json_object_get(json_object_get(json, "not_tried"), name));
        sum->trials[cause] += count_in(json_object_get(json, "trials"), name);
        for (enum omission omission = 0; key && omission < OMISSION_COUNT; omission++)
            if (strcmp(key, omissions[omission].key) == 0 &&
                (omission != OMISSION_NOT_FELT || cause_type(cause)->not_felt))
                sum->omissions[cause] = omission;
    }
    uint64_t races = count_in(json, "races");
    uint64_t reversed = sum->reversed_races + count_in(json, "races_reversed");
    sum->combined += count_in(json, "combined");
    sum->races = races > sum->races ? races : sum->races;
    sum->reversed_races = reversed < sum->races ? reversed : sum->races;
    sum->is_sampled |= json_is_true(json_object_get(json, "sampled"));
}
