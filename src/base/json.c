#include "base/json.h"

#include <inttypes.h>
#include <string.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

json_t *json_of_bytes(const void *data, size_t size) {
    const uint8_t *bytes = data;
    json_t *whole = json_stringn(size ? data : "", size);
    if (whole)
        return whole;
    AUTO_BUFFER struct buffer text = {0};
    for (size_t at = 0; at < size;) {
        size_t length = text_character_size(bytes + at, size - at);
        if (length)
            buffer_append(&text, bytes + at, length);
        else
            buffer_append(&text, REPLACEMENT_CHARACTER, strlen(REPLACEMENT_CHARACTER));
        at += length ? length : 1;
    }
    return json_stringn((const char *)text.data, text.size);
}

json_t *json_of_text(const char *text) {
    return text ? json_of_bytes(text, strlen(text)) : json_null();
}

json_t *json_of_list(const struct string_list *list) {
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_of_text(list->items[i]));
    return array;
}

json_t *json_of_address(uint64_t address) {
    return json_sprintf("0x%" PRIx64, address);
}

json_t *json_of_number(uint64_t number) {
    return number <= INT64_MAX ? json_integer((json_int_t)number)
                               : json_sprintf("%" PRIu64, number);
}
