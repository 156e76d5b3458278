#include "cli/merge_report.h"

#include "base/units.h"
#include "cli/check_counts.h"
#include "cli/check_files.h"
#include "cli/check_text.h"
#include "cli/print.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SHOWN_FAILURES = 5 };

/* It borrows from the set. */
struct merger {
    const struct shard_set *set;
    const struct shard_result *lead; /* whose runs the JSON names */
    struct verdict_counts verdicts;
    const char **sites; /* for each of its groups, or NULL */
    /* For each different failure, the shard that tells it best. The lead is the first. */
    const struct shard_result **failures;
    size_t failure_count;
    size_t finders, missing, stopped; /* counts of shards */
    uint64_t runs, tried;
    bool disagree; /* their unperturbed runs ended differently */
};

static void merger_free(struct merger *merger) {
    verdict_counts_free(&merger->verdicts);
    free((void *)merger->sites);
    free((void *)merger->failures);
}

/* One that was stopped has been neither narrowed nor replayed. */
static bool tells_better(const struct shard_result *a, const struct shard_result *b) {
    if (a->found != b->found)
        return a->found;
    return a->stopped != b->stopped ? b->stopped : a->holds < b->holds;
}

const struct shard_result *merge_choose_failure(const struct shard_set *set) {
    const struct shard_result *best = NULL;
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].failure && (!best || tells_better(&set->items[i], best)))
            best = &set->items[i];
    return best;
}

static bool fails_like(const struct shard_result *result, const void *other) {
    return result->failure &&
           result->failure_key == ((const struct shard_result *)other)->failure_key;
}

static bool is_missing(const struct shard_result *result, const void *context UNUSED) {
    return !result->json;
}

static bool was_stopped(const struct shard_result *result, const void *context UNUSED) {
    return result->stopped;
}

static void add_failure(struct merger *merger, const struct shard_result *result) {
    size_t i = 0;
    while (i < merger->failure_count && !fails_like(merger->failures[i], result))
        i++;
    if (i == merger->failure_count)
        merger->failures[merger->failure_count++] = result;
    else if (tells_better(result, merger->failures[i]))
        merger->failures[i] = result;
}

static void add_counts(struct merger *merger, const struct shard_result *result) {
    const struct verdict_counts *verdicts = &result->verdicts;
    for (size_t i = 0; i < verdicts->group_count; i++) {
        verdict_counts_add_group(&merger->verdicts, &verdicts->groups[i]);
        size_t index = u64_map_get(&merger->verdicts.by_key, verdicts->groups[i].key) - 1;
        if (!merger->sites[index] && *result->sites.items[i])
            merger->sites[index] = result->sites.items[i];
    }
    for (size_t i = 0; i < verdicts->seen.observation_count; i++)
        verdict_counts_add_observation(&merger->verdicts, &verdicts->seen.observations[i],
                                       &verdicts->counts[i]);
    merger->runs += result->runs;
    merger->tried += result->tried;
    merger->finders += result->found;
    merger->stopped += result->stopped;
}

static void merge(struct merger *out, const struct shard_set *set) {
    size_t groups = 0;
    for (size_t i = 0; i < set->count; i++)
        groups += set->items[i].verdicts.group_count;
    *out = (struct merger){set, merge_choose_failure(set) ?: shard_set_first(set),
                           .sites = memory_new(groups, sizeof(char *)),
                           .failures = memory_new(set->count, sizeof(void *))};
    const struct verdict_group *usual = &out->lead->verdicts.groups[0];
    if (out->lead->failure)
        add_failure(out, out->lead);
    for (size_t i = 0; i < set->count; i++) {
        const struct shard_result *result = &set->items[i];
        out->missing += !result->json;
        if (!result->json)
            continue;
        add_counts(out, result);
        if (result->failure)
            add_failure(out, result);
        const struct verdict_group *own = &result->verdicts.groups[0];
        out->disagree |=
            own->passed != usual->passed || !outcome_equal(own->outcome, usual->outcome);
    }
}

static bool is_found(const struct merger *merger) {
    return merger->finders || merger->disagree;
}

static bool is_unfinished(const struct merger *merger) {
    return merger->missing || merger->stopped;
}

static void say_gap(struct buffer *out, const struct merger *merger,
                    bool chosen(const struct shard_result *, const void *), const char *words) {
    AUTO_BUFFER struct buffer shards = {0};
    if (shard_set_name(&shards, merger->set, chosen, NULL))
        buffer_format(out, " %s %s.", words, (const char *)shards.data);
}

static char *make_headline(const struct merger *merger) {
    struct buffer line = {0};
    size_t count = merger->set->count;
    size_t present = count - merger->missing;
    char outcome[OUTCOME_TEXT_SIZE];
    if (merger->finders)
        buffer_format(&line, "%zu of %zu shard%s found a failure, in %" PRIu64 " run%s.",
                      merger->finders, count, plural(count), merger->runs, plural(merger->runs));
    else if (merger->disagree)
        buffer_format(&line, "The unperturbed run ends differently in different shards.");
    else if (merger->lead->untested)
        buffer_format(&line, CHECK_UNTESTED_HEADLINE);
    else if (merger->lead->failure)
        buffer_format(&line, "All %" PRIu64 " runs of %zu shard%s failed alike, with %s.",
                      merger->runs, present, plural(present),
                      outcome_format(merger->lead->verdicts.groups[0].outcome, outcome));
    else
        buffer_format(&line, "All %" PRIu64 " runs of %zu shard%s passed.", merger->runs, present,
                      plural(present));
    if (merger->runs == present && !is_found(merger) && !merger->lead->untested)
        buffer_format(&line, " No trial was made: each shard made only the unperturbed run.");
    if (!is_found(merger) && !merger->lead->failure)
        check_counts_say_unmatched(&line, &merger->verdicts);
    say_gap(&line, merger, is_missing, "The result is missing for");
    say_gap(&line, merger, was_stopped, "The search was stopped in");
    return (char *)line.data;
}

static void say_failures(struct buffer *out, const struct merger *merger) {
    for (size_t i = 0; i < merger->failure_count && i < SHOWN_FAILURES; i++) {
        const struct shard_result *result = merger->failures[i];
        buffer_format(out, "\nFailure %zu of %zu, in ", i + 1, merger->failure_count);
        shard_set_name(out, merger->set, fails_like, result);
        buffer_format(out, ": %s\nShard %" PRIu64 " reports:\n\n%s", result->failure,
                      result->shard.index, result->report);
    }
    if (merger->failure_count > SHOWN_FAILURES)
        buffer_format(out, "\nThere are %zu more, which --json lists.\n",
                      merger->failure_count - SHOWN_FAILURES);
}

static char *make_text(const struct merger *merger, const char *headline) {
    struct buffer text = {0};
    buffer_format(&text, "%s\n", headline);
    if (merger->verdicts.group_count > 1)
        check_counts_say_groups(&text, &merger->verdicts, merger->sites);
    check_counts_say_observations(&text, &merger->verdicts);
    say_failures(&text, merger);
    return (char *)text.data;
}

static json_t *numbers_json(const struct shard_set *set,
                            bool chosen(const struct shard_result *, const void *),
                            const void *context) {
    json_t *array = json_array();
    for (size_t i = 0; i < set->count; i++)
        if (chosen(&set->items[i], context))
            json_array_append_new(array, json_of_number(i + 1));
    return array;
}

static json_t *excerpt(const struct shard_result *result, const char *const *keys) {
    json_t *object = json_pack("{s:o}", "shard", json_of_number(result->shard.index));
    for (; *keys; keys++)
        json_object_set(object, *keys, json_object_get(result->json, *keys) ?: json_null());
    return object;
}

static json_t *make_json(const struct merger *merger) {
    static const char *const of_shard[] = {"found", "tried",       "runs",    "failing",
                                           "epoch", "unperturbed", "stopped", NULL};
    static const char *const of_failure[] = {"failure", "failing",   "passing",
                                             "cause",   "decisions", NULL};
    const struct shard_set *set = merger->set;
    json_t *object = json_copy(merger->lead->json);
    json_t *shards = json_array();
    json_t *failures = json_array();
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].json)
            json_array_append_new(shards, excerpt(&set->items[i], of_shard));
    for (size_t i = 0; i < merger->failure_count; i++) {
        json_t *failure = excerpt(merger->failures[i], of_failure);
        json_object_set_new(failure, "shards", numbers_json(set, fails_like, merger->failures[i]));
        json_array_append_new(failures, failure);
    }
    json_object_del(object, "shard");
    json_object_set_new(object, "found", json_boolean(is_found(merger)));
    json_object_set_new(object, "tried", json_of_number(merger->tried));
    json_object_set_new(object, "runs", json_of_number(merger->runs));
    json_object_set_new(object, "stopped", json_boolean(is_unfinished(merger)));
    check_counts_add_json(object, &merger->verdicts);
    json_object_set_new(object, "failures", failures);
    json_object_set_new(object, "shards", shards);
    json_object_set_new(object, "missing", numbers_json(set, is_missing, NULL));
    return object;
}

static int exit_status(const struct merger *merger) {
    if (is_found(merger))
        return EXIT_DIFFERENT;
    if (is_unfinished(merger))
        return EXIT_HUNG;
    return merger->lead->failure ? EXIT_ALL_FAILED : 0;
}

bool merge_report(const struct shard_set *set, const struct arguments *arguments, int *status,
                  struct error *err) {
    CLEANUP(merger_free) struct merger merger;
    merge(&merger, set);
    AUTO_FREE char *headline = make_headline(&merger);
    AUTO_FREE char *text = make_text(&merger, headline);
    AUTO_BUFFER struct buffer missing = {0};
    *status = exit_status(&merger);
    shard_set_warn_of_inputs(set);
    if (shard_set_name(&missing, set, is_missing, NULL))
        print_note("warning: the result is missing for %s of %zu", (const char *)missing.data,
                   set->count);
    if (arguments_has(arguments, "json"))
        print_json(make_json(&merger));
    else
        fputs(text, stdout);
    fflush(stdout);
    struct check_account account = {
        .command = &merger.lead->command,
        .verdicts = &merger.verdicts,
        .headline = headline,
        .text = text,
        .failure = merger.lead->failure,
        .unfinished = is_unfinished(&merger),
        .virtual_ns = merger.lead->virtual_ms * NS_PER_MS,
    };
    return check_files_write(&account, arguments, err);
}
