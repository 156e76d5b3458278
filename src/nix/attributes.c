#include "nix/attributes.h"

#include <ctype.h>
#include <float.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Between these powers of ten, a number is written without an exponent. */
enum { LEAST_PLAIN_EXPONENT = -4, MOST_PLAIN_EXPONENT = 14, NUMBER_SIZE = 40, DECIMAL = 10 };

static int compare_keys(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The caller frees the array, which ends in NULL. */
static const char **sorted_keys(json_t *object) {
    const char **keys = (const char **)memory_new(json_object_size(object) + 1, sizeof *keys);
    size_t count = 0;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        keys[count++] = json_object_iter_key(at);
    qsort((void *)keys, count, sizeof *keys, compare_keys);
    return keys;
}

/* Jansson would write hex digits in upper case. */
static void add_json_string(struct buffer *out, const char *text) {
    static const char special[] = "\"\\\b\f\n\r\t";
    static const char letters[] = "\"\\bfnrt";
    buffer_format(out, "\"");
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found)
            buffer_format(out, "\\%c", letters[found - special]);
        else if ((unsigned char)*text < ' ')
            buffer_format(out, "\\u%04x", (unsigned)*text);
        else
            buffer_append(out, text, 1);
    }
    buffer_format(out, "\"");
}

/* With the fewest digits that read back as the same number. */
static void add_real(struct buffer *out, double number) {
    char text[NUMBER_SIZE];
    int decimals = 0;
    while (snprintf(text, sizeof text, "%.*e", decimals, number) > 0 &&
           strtod(text, NULL) != number && decimals < DBL_DECIMAL_DIG)
        decimals++;
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, DECIMAL);
    if (exponent < LEAST_PLAIN_EXPONENT || exponent > MOST_PLAIN_EXPONENT)
        buffer_format(out, "%s", text);
    else
        buffer_format(out, "%.*f", decimals > exponent ? decimals - exponent : 1, number);
}

// NOLINTNEXTLINE(misc-no-recursion): Jansson limits the depth
static void add_json_object(struct buffer *out, json_t *object) {
    AUTO_FREE const char **keys = sorted_keys(object);
    buffer_format(out, "{");
    for (size_t i = 0; keys[i]; i++) {
        buffer_append(out, ",", i > 0);
        add_json_string(out, keys[i]);
        buffer_format(out, ":");
        attributes_as_json(out, json_object_get(object, keys[i]));
    }
    buffer_format(out, "}");
}

// NOLINTNEXTLINE(misc-no-recursion)
void attributes_as_json(struct buffer *out, json_t *attributes) {
    switch (json_typeof(attributes)) {
    case JSON_OBJECT:
        add_json_object(out, attributes);
        break;
    case JSON_ARRAY:
        buffer_format(out, "[");
        for (size_t i = 0; i < json_array_size(attributes); i++) {
            buffer_append(out, ",", i > 0);
            attributes_as_json(out, json_array_get(attributes, i));
        }
        buffer_format(out, "]");
        break;
    case JSON_STRING:
        add_json_string(out, json_string_value(attributes));
        break;
    case JSON_REAL:
        add_real(out, json_real_value(attributes));
        break;
    default: {
        AUTO_FREE char *text = json_dumps(attributes, JSON_ENCODE_ANY);
        buffer_format(out, "%s", text);
    }
    }
}

static void add_shell_string(struct buffer *out, const char *text) {
    buffer_format(out, "'");
    for (; *text; text++) {
        if (*text == '\'')
            buffer_format(out, "'\\''");
        else
            buffer_append(out, text, 1);
    }
    buffer_format(out, "'");
}

/* Nix asks whether it is whole in single precision, and then keeps 32 bits. */
static bool add_shell_number(struct buffer *out, const json_t *value) {
    double number = json_number_value(value);
    bool fits = number > INT32_MIN && number < INT32_MAX;
    if (json_is_integer(value))
        buffer_format(out, "%d", (int32_t)json_integer_value(value));
    else if (!fits || (float)number == (float)(int64_t)(float)number)
        buffer_format(out, "%d", fits ? (int32_t)number : INT32_MIN);
    else
        return false;
    return true;
}

/* Returns false for a value that a shell has no word for. */
static bool add_shell_word(struct buffer *out, const json_t *value) {
    if (json_is_string(value) || json_is_null(value))
        add_shell_string(out, json_is_null(value) ? "" : json_string_value(value));
    else if (json_is_boolean(value))
        buffer_append(out, "1", json_is_true(value));
    else
        return json_is_number(value) && add_shell_number(out, value);
    return true;
}

static bool add_shell_items(struct buffer *out, json_t *value) {
    AUTO_FREE const char **keys = json_is_object(value) ? sorted_keys(value) : NULL;
    for (size_t i = 0; keys ? keys[i] != NULL : i < json_array_size(value); i++) {
        if (keys) {
            buffer_format(out, "[");
            add_shell_string(out, keys[i]);
            buffer_format(out, "]=");
        }
        if (!add_shell_word(out, keys ? json_object_get(value, keys[i]) : json_array_get(value, i)))
            return false;
        buffer_format(out, " ");
    }
    buffer_format(out, ")");
    return true;
}

static bool is_variable_name(const char *name) {
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_')
            return false;
    return *name && !isdigit((unsigned char)*name);
}

void attributes_as_shell(struct buffer *out, json_t *attributes) {
    AUTO_FREE const char **keys = sorted_keys(attributes);
    for (size_t i = 0; keys[i]; i++) {
        json_t *value = json_object_get(attributes, keys[i]);
        bool has_items = json_is_object(value) || json_is_array(value);
        size_t before = out->size;
        if (has_items)
            buffer_format(out, "declare -%c %s=(", json_is_object(value) ? 'A' : 'a', keys[i]);
        else
            buffer_format(out, "declare %s=", keys[i]);
        if (is_variable_name(keys[i]) &&
            (has_items ? add_shell_items(out, value) : add_shell_word(out, value)))
            buffer_format(out, "\n");
        else
            buffer_truncate(out, before);
    }
}
