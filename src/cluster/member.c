#include "cluster/member.h"

#include "store/names.h"

#include <string.h>

/* Far more runs than any search makes, and far too few for a sum to overflow. */
#define MAX_COUNT (1ULL << 40)

bool member_malformed(const char *key, struct error *err) {
    return error_set(err, "its \"%s\" is missing or makes no sense", key);
}

/* Some tools write every number as a real. */
bool member_count(const json_t *object, const char *key, uint64_t *out, struct error *err) {
    const json_t *value = json_object_get(object, key);
    double number = json_number_value(value);
    *out = number >= 0 && number <= MAX_COUNT ? (uint64_t)number : 0;
    return (json_is_number(value) && (double)*out == number) || member_malformed(key, err);
}

bool member_flag(const json_t *object, const char *key, bool *out, struct error *err) {
    const json_t *value = json_object_get(object, key);
    *out = json_is_true(value);
    return json_is_boolean(value) || member_malformed(key, err);
}

bool member_string(const json_t *object, const char *key, const char **out, struct error *err) {
    *out = json_string_value(json_object_get(object, key));
    if (*out)
        return true;
    *out = "";
    return member_malformed(key, err);
}

bool member_array(const json_t *object, const char *key, json_t **out, struct error *err) {
    *out = json_object_get(object, key);
    return json_is_array(*out) || member_malformed(key, err);
}

bool member_line(const json_t *object, const char *key, bool optional, char **out,
                 struct error *err) {
    const char *text = NULL;
    struct buffer line = {0};
    if (optional && json_is_null(json_object_get(object, key)))
        return true;
    if (!member_string(object, key, &text, err))
        return false;
    text_escape(&line, text, strlen(text));
    *out = (char *)line.data;
    return true;
}

bool member_lines(const json_t *object, const char *key, char **out, struct error *err) {
    const char *text = NULL;
    struct buffer lines = {0};
    if (!member_string(object, key, &text, err) || !*text)
        return member_malformed(key, err);
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        text_escape(&lines, text, length);
        buffer_format(&lines, "\n");
    }
    *out = (char *)lines.data;
    return true;
}

bool member_run(struct string_list *named, const json_t *object, const char *key,
                struct digest *out, struct error *err) {
    const char *id = NULL;
    if (!member_string(object, key, &id, err) || strlen(id) != RUN_SHORT_ID_LENGTH)
        return member_malformed(key, err);
    AUTO_FREE char *padded =
        memory_format("%s%0*d", id, DIGEST_HEX_SIZE - 1 - RUN_SHORT_ID_LENGTH, 0);
    if (!digest_from_hex(out, padded))
        return member_malformed(key, err);
    for (size_t i = 0; i < named->count; i++)
        if (strcmp(named->items[i], id) == 0)
            return true;
    string_list_add(named, id);
    return true;
}

bool member_list(const json_t *object, const char *key, struct string_list *out,
                 struct error *err) {
    json_t *array = NULL;
    if (!member_array(object, key, &array, err))
        return false;
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (!text)
            return member_malformed(key, err);
        string_list_add(out, text);
    }
    return true;
}
