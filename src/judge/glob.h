/* Matches paths against the glob patterns that properties take. */
#pragma once

#include "base/text.h"

/* The names between a pattern's slashes, from the root on. A zeroed one is empty. */
struct glob {
    struct string_list names;
};

/* A pattern with no slash is a name in any directory. Any other that is not absolute starts from
 * `directory`. `**` is any number of directories, and a directory stands for all that is in it. */
void glob_make(struct glob *out, const char *pattern, const char *directory);
bool glob_matches(const struct glob *glob, const char *path);
/* Whether the path is a directory above a place that the pattern spells out. */
bool glob_leads_through(const struct glob *glob, const char *path);
void glob_free(struct glob *glob);
