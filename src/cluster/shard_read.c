/* A result may have been through any number of tools since it was printed, so none of it is
 * trusted. */
#include "cluster/shard_result.h"

#include "base/text_file.h"
#include "store/names.h"

#include <stdlib.h>
#include <string.h>

/* Far more runs than any search makes, and far too few for a sum to overflow. */
#define MAX_COUNT (1ULL << 40)

static bool malformed(const char *key, struct error *err) {
    return error_set(err, "its \"%s\" is missing or makes no sense", key);
}

/* Some tools write every number as a real. */
static bool take_count(const json_t *object, const char *key, uint64_t *out, struct error *err) {
    const json_t *value = json_object_get(object, key);
    double number = json_number_value(value);
    *out = number >= 0 && number <= MAX_COUNT ? (uint64_t)number : 0;
    return (json_is_number(value) && (double)*out == number) || malformed(key, err);
}

static bool take_flag(const json_t *object, const char *key, bool *out, struct error *err) {
    const json_t *value = json_object_get(object, key);
    *out = json_is_true(value);
    return json_is_boolean(value) || malformed(key, err);
}

static bool take_string(const json_t *object, const char *key, const char **out,
                        struct error *err) {
    *out = json_string_value(json_object_get(object, key));
    if (*out)
        return true;
    *out = "";
    return malformed(key, err);
}

static bool take_array(const json_t *object, const char *key, json_t **out, struct error *err) {
    *out = json_object_get(object, key);
    return json_is_array(*out) || malformed(key, err);
}

/* Gives NULL for null, if the line is `optional`. The caller frees it. */
static bool take_line(const json_t *object, const char *key, bool optional, char **out,
                      struct error *err) {
    const char *text = NULL;
    struct buffer line = {0};
    if (optional && json_is_null(json_object_get(object, key)))
        return true;
    if (!take_string(object, key, &text, err))
        return false;
    text_escape(&line, text, strlen(text));
    *out = (char *)line.data;
    return true;
}

static bool take_key(const json_t *object, const char *key, uint64_t *out, struct error *err) {
    enum { HEX = 16 };
    const char *text = NULL;
    char *end = NULL;
    if (!take_string(object, key, &text, err))
        return false;
    *out = strtoull(text, &end, HEX);
    return (end > text && !*end) || malformed(key, err);
}

/* The digest has only as much of the run's as an id shows. */
static bool take_run(struct shard_result *result, const json_t *object, const char *key,
                     struct digest *out, struct error *err) {
    const char *id = NULL;
    if (!take_string(object, key, &id, err) || strlen(id) != RUN_SHORT_ID_LENGTH)
        return malformed(key, err);
    AUTO_FREE char *padded =
        memory_format("%s%0*d", id, DIGEST_HEX_SIZE - 1 - RUN_SHORT_ID_LENGTH, 0);
    if (!digest_from_hex(out, padded))
        return malformed(key, err);
    for (size_t i = 0; i < result->named.count; i++)
        if (strcmp(result->named.items[i], id) == 0)
            return true;
    string_list_add(&result->named, id);
    return true;
}

static bool take_optional_run(struct shard_result *result, const char *key, struct error *err) {
    return json_is_null(json_object_get(result->json, key)) ||
           take_run(result, result->json, key, &(struct digest){0}, err);
}

static bool take_group(struct shard_result *result, const json_t *item, struct error *err) {
    struct verdict_group group = {0};
    const char *outcome = NULL;
    AUTO_FREE char *property = NULL;
    AUTO_FREE char *title = NULL;
    AUTO_FREE char *location = NULL;
    if (!take_key(item, "key", &group.key, err) || !take_string(item, "outcome", &outcome, err) ||
        !(outcome_parse(&group.outcome, outcome) || malformed("outcome", err)) ||
        !take_flag(item, "passed", &group.passed, err) ||
        !take_count(item, "runs", &group.count, err) ||
        !take_run(result, item, "first", &group.first, err) ||
        !take_line(item, "property", true, &property, err) ||
        !take_line(item, "text", false, &title, err) ||
        !take_line(item, "site", true, &location, err))
        return false;
    group.property = property;
    group.title = title;
    verdict_counts_add_group(&result->verdicts, &group);
    string_list_add(&result->group_locations, location ?: "");
    return result->group_locations.count == result->verdicts.group_count || malformed("key", err);
}

static bool take_test(struct shard_result *result, const json_t *item, struct error *err) {
    const char *suite = NULL;
    const char *name = NULL;
    AUTO_FREE char *failure = NULL;
    struct observation_count count = {0};
    if (!take_string(item, "suite", &suite, err) || !take_string(item, "name", &name, err) ||
        !take_count(item, "runs", &count.runs, err) ||
        !take_count(item, "failures", &count.failures, err) ||
        (count.failures && !(take_line(item, "failure", false, &failure, err) &&
                             take_run(result, item, "first_failure", &count.first_failure, err))))
        return false;
    verdict_counts_add_observation(&result->verdicts,
                                   &(struct observation){OBSERVATION_TEST_CASE, (char *)suite,
                                                         (char *)name, .failure = failure},
                                   &count);
    return true;
}

static bool take_condition(struct shard_result *result, const json_t *item,
                           enum observation_kind kind, struct error *err) {
    const char *name = NULL;
    struct observation observation = {kind, .suite = ""};
    struct observation_count count = {0};
    if (!take_string(item, "name", &name, err) || !take_count(item, "runs", &count.runs, err) ||
        !take_flag(item, "satisfied", &observation.satisfied, err))
        return false;
    observation.name = (char *)name;
    verdict_counts_add_observation(&result->verdicts, &observation, &count);
    return true;
}

static bool take_sometimes(struct shard_result *result, const json_t *item, struct error *err) {
    return take_condition(result, item, OBSERVATION_SOMETIMES, err);
}

static bool take_pattern(struct shard_result *result, const json_t *item, struct error *err) {
    return take_condition(result, item, OBSERVATION_PATTERN, err);
}

static bool take_word(struct shard_result *result, const json_t *item, struct error *err) {
    if (json_is_string(item))
        string_list_add(&result->command, json_string_value(item));
    return json_is_string(item) || malformed("command", err);
}

static bool take_each(struct shard_result *result, const json_t *object, const char *key,
                      bool take(struct shard_result *, const json_t *, struct error *),
                      struct error *err) {
    json_t *array = NULL;
    if (!take_array(object, key, &array, err))
        return false;
    for (size_t i = 0; i < json_array_size(array); i++)
        if (!take(result, json_array_get(array, i), err))
            return false;
    return true;
}

static bool take_strings(const json_t *object, const char *key, json_t **out, struct error *err) {
    const char *name = NULL;
    json_t *value = NULL;
    *out = json_object_get(object, key);
    json_object_foreach(*out, name, value) {
        if (!json_is_string(value))
            return malformed(key, err);
    }
    return json_is_object(*out) || malformed(key, err);
}

static bool take_report(struct shard_result *result, const json_t *shard, struct error *err) {
    const char *text = NULL;
    struct buffer report = {0};
    if (!take_string(shard, "report", &text, err) || !*text)
        return malformed("report", err);
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        text_escape(&report, text, length);
        buffer_format(&report, "\n");
    }
    result->report = (char *)report.data;
    return true;
}

static bool take_identity(struct shard_result *result, const json_t *shard, struct error *err) {
    struct shard *place = &result->shard;
    return take_count(shard, "index", &place->index, err) &&
           take_count(shard, "count", &place->count, err) &&
           ((place->index >= 1 && place->index <= place->count &&
             place->count <= SHARD_MAX_COUNT) ||
            malformed("index", err)) &&
           take_each(result, shard, "command", take_word, err) &&
           (result->command.count || malformed("command", err)) &&
           take_strings(shard, "search", &result->search, err) &&
           take_strings(shard, "inputs", &result->inputs, err);
}

static bool take_failure(struct shard_result *result, const json_t *shard, struct error *err) {
    json_t *decisions = NULL;
    if (!take_optional_run(result, "unperturbed", err) ||
        !take_optional_run(result, "perturbed", err) ||
        !take_optional_run(result, "failing", err) || !take_optional_run(result, "passing", err) ||
        !take_array(result->json, "decisions", &decisions, err))
        return false;
    result->failing = json_string_value(json_object_get(result->json, "failing"));
    result->holds = json_array_size(decisions);
    return !result->failing || (take_line(result->json, "failure", false, &result->failure, err) &&
                                take_key(shard, "failure_key", &result->failure_key, err));
}

static bool check_sums(const struct shard_result *result, struct error *err) {
    uint64_t runs = 0;
    bool any_failed = false;
    for (size_t i = 0; i < result->verdicts.group_count; i++) {
        runs += result->verdicts.groups[i].count;
        any_failed |= !result->verdicts.groups[i].passed;
    }
    if (runs == 0 || runs != result->runs || result->tried > runs)
        return error_set(err, "its counts of runs do not add up");
    bool unperturbed_passed = result->verdicts.groups[0].passed;
    return (any_failed == (result->failing != NULL) &&
            (result->found ? any_failed : any_failed != unperturbed_passed)) ||
           error_set(err, "it disagrees with itself about whether a run failed");
}

static bool take_all(struct shard_result *result, const json_t *shard, struct error *err) {
    const json_t *json = result->json;
    result->untested = json_is_string(json_object_get(json, "untested"));
    return take_identity(result, shard, err) &&
           (!json_object_get(shard, "virtual_ms") ||
            take_count(shard, "virtual_ms", &result->virtual_ms, err)) &&
           take_flag(json, "found", &result->found, err) &&
           take_flag(json, "stopped", &result->stopped, err) &&
           take_count(json, "runs", &result->runs, err) &&
           take_count(json, "tried", &result->tried, err) && take_failure(result, shard, err) &&
           take_each(result, json, "groups", take_group, err) &&
           take_each(result, json, "tests", take_test, err) &&
           take_each(result, shard, "sometimes", take_sometimes, err) &&
           (!json_object_get(shard, "patterns") ||
            take_each(result, shard, "patterns", take_pattern, err)) &&
           take_report(result, shard, err) && check_sums(result, err);
}

static bool parse(struct shard_result *result, const char *path, struct error *err) {
    AUTO_BUFFER struct buffer text = {0};
    json_error_t problem;
    if (!text_file_read(path, &text, err))
        return false;
    const char *start = (const char *)text.data + strspn((const char *)text.data, " \t\r\n");
    if (!*start) {
        error_set(err, "%s is empty", path);
        return error_hint(err, "its `check` was killed or exited with 125; see what that printed");
    }
    result->json = json_loads((const char *)text.data, JSON_REJECT_DUPLICATES, &problem);
    if (result->json)
        return true;
    error_set(err, "%s is %s: line %d: %s", path, *start == '{' ? "damaged" : "not JSON",
              problem.line, problem.text);
    return error_hint(err, "give the standard output of each `rewind check --shard I/N --json`");
}

bool shard_result_read(struct shard_result *out, const char *path, struct error *err) {
    *out = (struct shard_result){.path = memory_copy_string(path)};
    uint64_t format = 0;
    if (!parse(out, path, err))
        return false;
    const json_t *shard = json_object_get(out->json, "shard");
    if (json_object_size(out->json) == 1 && json_is_true(json_object_get(out->json, "stopped")))
        return true;
    if (!json_is_object(shard)) {
        error_set(err, "%s is not the result of a shard", path);
        return error_hint(err,
                          "give the standard output of each `rewind check --shard I/N --json`");
    }
    if (take_count(shard, "format", &format, err) && format != SHARD_RESULT_FORMAT) {
        error_set(err, "%s has format %llu, and this release reads only format %d", path,
                  (unsigned long long)format, SHARD_RESULT_FORMAT);
        return error_hint(err, "merge with the release of Rewind that ran the shards");
    }
    return (format && take_all(out, shard, err)) || error_wrap(err, "%s is damaged", path);
}

void shard_result_free(struct shard_result *result) {
    free(result->path);
    free(result->report);
    free(result->failure);
    json_decref(result->json);
    verdict_counts_free(&result->verdicts);
    string_list_free(&result->command);
    string_list_free(&result->group_locations);
    string_list_free(&result->named);
    *result = (struct shard_result){0};
}
