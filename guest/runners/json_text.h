/* Just enough of JSON to pick strings out of what a runner prints. */
#pragma once

/* Decodes the string whose opening quote `*text` points to, and moves past it. One that is cut
 * short ends where the text does. The caller frees the result. */
char *json_read_string(const char **text);

/* The string that follows the first `"key":`, or NULL. The caller frees it. */
char *json_find_string(const char *text, const char *key);
