#include "judge/glob.h"

#include "base/file.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define ANY_DIRECTORIES "**"

void glob_make(struct glob *out, const char *pattern, const char *directory) {
    AUTO_BUFFER struct buffer whole = {0};
    if (!strchr(pattern, '/') && strcmp(pattern, ".") != 0 && strcmp(pattern, "..") != 0)
        buffer_format(&whole, ANY_DIRECTORIES);
    else
        for (const char *at = directory; *pattern != '/' && *at; at++)
            buffer_format(&whole, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    buffer_format(&whole, "/%s", pattern);
    AUTO_FREE char *plain = file_confine_path((const char *)whole.data);
    *out = (struct glob){0};
    for (char *rest = *plain ? plain : NULL; rest;)
        string_list_add(&out->names, strsep(&rest, "/"));
}

static const char *skip_slashes(const char *path) {
    return path + strspn(path, "/");
}

static const char *skip_name(const char *path) {
    return skip_slashes(path + strcspn(path, "/"));
}

static bool matches_name(const char *pattern, const char *path) {
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(path, "/"), path);
    return fnmatch(pattern, name, 0) == 0;
}

/* On a mismatch only the latest `**` need take one more name. */
bool glob_matches(const struct glob *glob, const char *path) {
    size_t retry_index = 0;
    const char *retry_path = NULL;
    path = skip_slashes(path);
    for (size_t index = 0; index < glob->names.count;) {
        const char *pattern = glob->names.items[index++];
        if (strcmp(pattern, ANY_DIRECTORIES) == 0) {
            retry_index = index;
            retry_path = path;
        } else if (*path && matches_name(pattern, path)) {
            path = skip_name(path);
        } else if (retry_path && *retry_path) {
            index = retry_index;
            path = retry_path = skip_name(retry_path);
        } else {
            return false;
        }
    }
    return true;
}

bool glob_leads_through(const struct glob *glob, const char *path) {
    path = skip_slashes(path);
    for (size_t index = 0; *path; index++, path = skip_name(path))
        if (index + 1 >= glob->names.count ||
            strcmp(glob->names.items[index], ANY_DIRECTORIES) == 0 ||
            !matches_name(glob->names.items[index], path))
            return false;
    return true;
}

void glob_free(struct glob *glob) {
    string_list_free(&glob->names);
}
