/* Takes one member of a JSON object that is not trusted. Each function fails, naming the key, if
 * the member is missing or makes no sense. `object` may be NULL or of any type. */
#pragma once

#include "base/digest.h"
#include "base/error.h"
#include "base/json.h"

/* Always fails in that way. */
bool member_malformed(const char *key, struct error *err);

/* So small that no sum of counts overflows. */
bool member_count(const json_t *object, const char *key, uint64_t *out, struct error *err);
bool member_flag(const json_t *object, const char *key, bool *out, struct error *err);
/* These two borrow from the object. */
bool member_string(const json_t *object, const char *key, const char **out, struct error *err);
bool member_array(const json_t *object, const char *key, json_t **out, struct error *err);
/* Appends the strings of an array. */
bool member_list(const json_t *object, const char *key, struct string_list *out, struct error *err);

/* These two give text that is safe to print, which the caller frees. A line that is `optional` may
 * be null, which leaves *out as it is. */
bool member_line(const json_t *object, const char *key, bool optional, char **out,
                 struct error *err);
bool member_lines(const json_t *object, const char *key, char **out, struct error *err);

/* Adds the id to `named`, unless it is there. The digest has only as much as an id shows. */
bool member_run(struct string_list *named, const json_t *object, const char *key,
                struct digest *out, struct error *err);
