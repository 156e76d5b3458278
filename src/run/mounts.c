#include "run/mounts.h"

#include <stdlib.h>
#include <string.h>

#define FIELD "mount"

bool mounts_set(struct mounts *mounts, const struct mount *mount, struct error *err) {
    size_t at = 0;
    while (at < mounts->count && strcmp(mounts->items[at].path, mount->path) < 0)
        at++;
    struct mount *place = &mounts->items[at];
    if (at < mounts->count && strcmp(place->path, mount->path) == 0) {
        free(place->path);
    } else if (mounts->count == MAX_MOUNTS) {
        error_set(err, "a run can have at most %d mounts", MAX_MOUNTS);
        return error_hint(err, "mount a directory that holds several of them");
    } else {
        memmove(place + 1, place, (mounts->count++ - at) * sizeof *place);
    }
    *place = *mount;
    place->path = memory_copy_string(mount->path);
    return true;
}

struct mounts mounts_copy(const struct mounts *mounts) {
    struct mounts copy = *mounts;
    for (size_t i = 0; i < copy.count; i++)
        copy.items[i].path = memory_copy_string(mounts->items[i].path);
    return copy;
}

void mounts_free(struct mounts *mounts) {
    for (size_t i = 0; i < mounts->count; i++)
        free(mounts->items[i].path);
    mounts->count = 0;
}

void mounts_to_fields(const struct mounts *mounts, struct fields *out) {
    for (size_t i = 0; i < mounts->count; i++) {
        const struct mount *mount = &mounts->items[i];
        char hex[DIGEST_HEX_SIZE];
        AUTO_FREE char *text = memory_format("%s %s %s %s", digest_to_hex(&mount->image, hex),
                                             mount->is_file ? "file" : "tree",
                                             mount->read_only ? "ro" : "rw", mount->path);
        fields_add(out, FIELD, text);
    }
}

static bool take_choice(char **rest, const char *yes, const char *no, bool *out) {
    const char *word = strsep(rest, " ");
    *out = word && strcmp(word, yes) == 0;
    return *out || (word && strcmp(word, no) == 0);
}

bool mounts_from_fields(struct mounts *out, const struct fields *fields, struct error *err) {
    size_t index = 0;
    for (const char *text; (text = fields_next(fields, FIELD, &index));) {
        AUTO_FREE char *copy = memory_copy_string(text);
        struct mount mount = {.path = copy};
        if (!digest_from_hex(&mount.image, strsep(&mount.path, " ")) ||
            !take_choice(&mount.path, "file", "tree", &mount.is_file) ||
            !take_choice(&mount.path, "ro", "rw", &mount.read_only) || !mount.path ||
            *mount.path != '/')
            return fields_malformed(FIELD, text, err);
        if (!mounts_set(out, &mount, err))
            return false;
    }
    return true;
}
