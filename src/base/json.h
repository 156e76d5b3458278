/* Makes JSON values from C data, including what jansson would refuse: bytes that are not UTF-8, and
 * numbers that do not fit in a signed 64-bit integer. */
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
