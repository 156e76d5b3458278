/* Values for JSON, from bytes and numbers that it has no room for as they are. */
#pragma once

#include "base/text.h"

#include <jansson.h>

/* JSON has only Unicode, so each byte that is not UTF-8 becomes U+FFFD. */
json_t *json_of_bytes(const void *data, size_t size);
json_t *json_of_text(const char *text);
json_t *json_of_list(const struct string_list *list);
json_t *json_of_address(uint64_t address);
/* A string of digits if it is too large for an integer. */
json_t *json_of_number(uint64_t number);
