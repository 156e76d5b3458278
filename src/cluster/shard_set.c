#include "cluster/shard_set.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const struct shard_result *shard_set_first(const struct shard_set *set) {
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].json)
            return &set->items[i];
    return NULL;
}

static const char *value_of(const json_t *strings, const char *name) {
    return json_string_value(json_object_get(strings, name)) ?: "";
}

static const json_t *command_of(const struct shard_result *result) {
    return json_object_get(json_object_get(result->json, "shard"), "command");
}

static bool compare_searches(const struct shard_result *a, const struct shard_result *b,
                             struct error *err) {
    const char *name = NULL;
    json_t *value = NULL;
    if (!a->suite != !b->suite)
        return error_set(err, "one is of `rewind check`, and the other of `rewind suite`");
    if (a->shard.count != b->shard.count)
        return error_set(err, "one is of %" PRIu64 " shards, and the other of %" PRIu64,
                         a->shard.count, b->shard.count);
    if (!json_equal(command_of(a), command_of(b)))
        return error_set(err, "they ran different commands");
    if (strcmp(value_of(a->inputs, "derivation"), value_of(b->inputs, "derivation")) != 0)
        return error_set(err, "they built different derivations");
    json_object_foreach(a->search, name, value) {
        if (strcmp(json_string_value(value), value_of(b->search, name)) != 0)
            return error_set(err, "--%s is '%s' in one, and '%s' in the other", name,
                             json_string_value(value), value_of(b->search, name));
    }
    return true;
}

bool shard_set_add(struct shard_set *set, struct shard_result *result, struct error *err) {
    if (!result->shard.count) {
        set->warn("warning: %s is of a shard that was stopped before any run had ended",
                  result->path);
        return true;
    }
    const struct shard_result *first = shard_set_first(set);
    if (first && !compare_searches(first, result, err)) {
        error_wrap(err, "%s and %s are not of the same search", first->path, result->path);
        return error_hint(err, "give every shard the same options, and leave out old results");
    }
    if (!set->count) {
        set->count = result->shard.count;
        set->items = memory_new(set->count, sizeof *set->items);
    }
    struct shard_result *place = &set->items[result->shard.index - 1];
    if (!place->json) {
        *place = *result;
        *result = (struct shard_result){0};
        return true;
    }
    if (json_equal(place->json, result->json)) {
        set->warn("warning: %s is a duplicate of %s, so shard %" PRIu64 " is counted once",
                  result->path, place->path, place->shard.index);
        return true;
    }
    error_set(err, "%s and %s are different results for shard %" PRIu64 "/%zu", place->path,
              result->path, place->shard.index, set->count);
    return error_hint(err, "leave one out, or give each machine its own number in --shard");
}

void shard_set_free(struct shard_set *set) {
    for (size_t i = 0; i < set->count; i++)
        shard_result_free(&set->items[i]);
    free(set->items);
    *set = (struct shard_set){.warn = set->warn};
}

bool shard_is_missing(const struct shard_result *result, const void *context UNUSED) {
    return !result->json;
}

bool shard_was_stopped(const struct shard_result *result, const void *context UNUSED) {
    return result->stopped;
}

struct shard_mask shard_set_select(const struct shard_set *set, shard_filter *chosen,
                                   const void *context) {
    struct shard_mask mask = {0};
    for (size_t i = 0; i < set->count; i++)
        mask.has[i] = chosen(&set->items[i], context);
    return mask;
}

size_t shard_set_name(struct buffer *out, const struct shard_set *set, shard_filter *chosen,
                      const void *context) {
    struct shard_mask mask = shard_set_select(set, chosen, context);
    return shard_mask_describe(out, &mask);
}

struct shard_input {
    const char *name, *value;
};

static bool has_another(const struct shard_result *result, const void *context) {
    const struct shard_input *input = context;
    return result->json && strcmp(value_of(result->inputs, input->name), input->value) != 0;
}

static const char *explain(const char *input) {
    if (strcmp(input, "epoch") == 0)
        return "; the default moves at midnight UTC, so give every shard one --epoch";
    if (strcmp(input, "root") == 0 || strcmp(input, "mount") == 0)
        return "; the times of files count too, so separate checkouts do";
    return "";
}

static void warn_of_inputs(const struct shard_set *set) {
    const struct shard_result *first = shard_set_first(set);
    json_auto_t *names = json_object();
    const char *name = NULL;
    json_t *value = NULL;
    for (size_t i = 0; i < set->count; i++)
        json_object_update(names, set->items[i].inputs);
    json_object_foreach(names, name, value) {
        AUTO_BUFFER struct buffer others = {0};
        size_t count = shard_set_name(&others, set, has_another,
                                      &(struct shard_input){name, value_of(first->inputs, name)});
        if (count)
            set->warn("warning: %s differ%s from shard %" PRIu64 " in %s%s",
                      (const char *)others.data, count == 1 ? "s" : "", first->shard.index, name,
                      explain(name));
    }
}

void shard_set_warn_of_gaps(const struct shard_set *set) {
    AUTO_BUFFER struct buffer missing = {0};
    warn_of_inputs(set);
    if (shard_set_name(&missing, set, shard_is_missing, NULL))
        set->warn("warning: the result is missing for %s of %zu", (const char *)missing.data,
                  set->count);
}
