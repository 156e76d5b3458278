/* Source maps, which lead from JavaScript back to the TypeScript or the like that it was made of.
 */
#pragma once

#include "base/buffer.h"

#include <jansson.h>
#include <stdbool.h>

/* Lines and columns count from 0. */
struct text_place {
    uint64_t line, column;
};

/* These give NULL for anything but a map. The second takes a "data:" URL. The caller releases the
 * result with json_decref(). */
json_t *source_map_parse(const void *text, size_t size);
json_t *source_map_parse_inline(const char *url);

/* Gives the line that the place was made of, and returns the path of its file, which the caller
 * frees. NULL if it was made of nothing. `path` is that of the file that has the map in it. */
char *source_map_find(const json_t *map, const char *path, struct text_place place, uint64_t *line);

/* The path that a URL stands for in the file at `base`. A URL of no file is returned as it is. The
 * caller frees the result. */
char *source_map_resolve(const char *base, const char *url);
