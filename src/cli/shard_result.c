#include "cli/shard_result.h"

#include "base/units.h"
#include "cli/check_json.h"
#include "cli/check_text.h"
#include "cli/print.h"
#include "judge/properties.h"
#include "store/names.h"

static void set_text(json_t *object, const char *key, const struct buffer *text) {
    json_object_set_new(object, key, json_of_bytes(text->data, text->size));
}

static void set_number(json_t *object, const char *key, uint64_t number) {
    json_object_set_new(object, key, json_sprintf("%llu", (unsigned long long)number));
}

static void add_word(struct buffer *list, const char *word, const char *value) {
    buffer_format(list, "%s%s%s%s", list->size ? "," : "", word, *value ? "=" : "", value);
}

/* What decides which trials there are and how they are judged, by the names of the options. */
static json_t *search_json(const struct search_config *config, const struct arguments *arguments) {
    static const char *const as_given[] = {"schedules", "from-log", "from-phase", "schedule-from"};
    json_t *object = json_object();
    AUTO_BUFFER struct buffer causes = {0};
    AUTO_BUFFER struct buffer properties = {0};
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (config->causes.listed[cause])
            add_word(&causes, cause_name(cause), "");
    for (size_t i = 0; i < config->properties->count; i++)
        add_word(&properties, property_name(config->properties->items[i].kind),
                 config->properties->items[i].argument);
    for (size_t i = 0; i < ARRAY_LENGTH(as_given); i++)
        json_object_set_new(object, as_given[i],
                            json_of_text(arguments_value(arguments, as_given[i]) ?: ""));
    json_object_set_new(object, "strategy",
                        json_of_text(arguments_value(arguments, "strategy") ?: "mix"));
    json_object_set_new(object, "all", json_string(config->all ? "yes" : "no"));
    json_object_set_new(object, "allow-no-tests",
                        json_string(config->properties->allows_no_tests ? "yes" : ""));
    set_text(object, "vary", &causes);
    set_text(object, "property", &properties);
    set_number(object, "search-seed", config->seed);
    set_number(object, "seeds", config->causes.extra[CAUSE_SEED]);
    set_number(object, "dirents", config->causes.extra[CAUSE_DIRENTS]);
    return object;
}

/* Only a hash of each, since the environment may hold secrets. */
static json_t *inputs_json(const struct fields *fields) {
    json_t *object = json_pack("{s:s}", "release", REWIND_VERSION);
    for (size_t i = 0; i < fields->names.count; i++) {
        const char *name = fields->names.items[i];
        struct hasher hasher;
        char hex[DIGEST_HEX_SIZE];
        if (json_object_get(object, name))
            continue;
        hasher_init(&hasher);
        size_t index = i;
        for (const char *value; (value = fields_next(fields, name, &index));)
            hasher_add_string(&hasher, value);
        struct digest digest = hasher_finish(&hasher);
        json_object_set_new(object, name, json_string(names_shorten(&digest, hex)));
    }
    return object;
}

static void complete_groups(json_t *groups, const struct dossier *dossier) {
    const struct verdict_counts *verdicts = &dossier->result->verdicts;
    for (size_t i = 0; i < verdicts->group_count; i++) {
        json_t *group = json_array_get(groups, i);
        const char *site = i < dossier->group_site_count ? dossier->group_sites[i].text : NULL;
        json_object_set_new(group, "key", json_of_address(verdicts->groups[i].key));
        json_object_set_new(group, "site", json_of_text(site));
    }
}

/* Lists each `sometimes` and pattern, since one that another shard never satisfied may have been
 * here. */
static void complete_observations(json_t *shard, json_t *tests,
                                  const struct verdict_counts *verdicts) {
    json_t *sometimes = json_array();
    json_t *patterns = json_array();
    for (size_t i = 0, test = 0; i < verdicts->seen.observation_count; i++) {
        const struct observation *observation = &verdicts->seen.observations[i];
        if (observation->kind == OBSERVATION_TEST_CASE)
            json_object_set_new(json_array_get(tests, test++), "failure",
                                json_of_text(observation->failure));
        else
            json_array_append_new(observation->kind == OBSERVATION_PATTERN ? patterns : sometimes,
                                  json_pack("{s:o, s:o, s:b}", "name",
                                            json_of_text(observation->name), "runs",
                                            json_of_number(verdicts->counts[i].runs), "satisfied",
                                            observation->satisfied));
    }
    json_object_set_new(shard, "sometimes", sometimes);
    json_object_set_new(shard, "patterns", patterns);
}

json_t *shard_result_json(const struct dossier *dossier, const struct search_config *config,
                          const struct arguments *arguments) {
    const struct run_record *unperturbed = dossier->unperturbed;
    json_t *object = check_json(dossier, arguments_has(arguments, "where"));
    json_t *shard = json_object();
    AUTO_FREE char *report = check_text(dossier, arguments, false);
    complete_groups(json_object_get(object, "groups"), dossier);
    json_object_set_new(shard, "format", json_integer(SHARD_RESULT_FORMAT));
    json_object_set_new(shard, "index", json_of_number(config->shard.index));
    json_object_set_new(shard, "count", json_of_number(config->shard.count));
    json_object_set_new(shard, "command", json_of_list(&unperturbed->spec.arguments));
    json_object_set_new(shard, "search", search_json(config, arguments));
    json_object_set_new(shard, "inputs", inputs_json(&unperturbed->fields));
    complete_observations(shard, json_object_get(object, "tests"), &dossier->result->verdicts);
    json_object_set_new(shard, "failure_key",
                        dossier->verdict ? json_of_address(verdict_group_key(dossier->verdict))
                                         : json_null());
    json_object_set_new(
        shard, "virtual_ms",
        json_of_number((unperturbed->ending.virtual_ns + NS_PER_MS / 2) / NS_PER_MS));
    json_object_set_new(shard, "report", json_of_text(report));
    json_object_set_new(object, "shard", shard);
    return object;
}
