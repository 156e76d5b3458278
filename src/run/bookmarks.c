#include "run/bookmarks.h"

#include "store/names.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

void bookmarks_free(struct bookmarks *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].note);
    free(list->items);
    *list = (struct bookmarks){0};
}

static bool is_before(struct position a, struct position b) {
    return a.step != b.step ? a.step < b.step : a.instructions < b.instructions;
}

/* Gives the index that a bookmark at this position has, or would have. */
static bool find(const struct bookmarks *list, struct position position, size_t *at) {
    for (*at = 0; *at < list->count && is_before(list->items[*at].position, position);)
        ++*at;
    return *at < list->count && !is_before(position, list->items[*at].position);
}

static void drop(struct bookmarks *list, struct position position) {
    size_t at = 0;
    if (!find(list, position, &at))
        return;
    // NOLINTNEXTLINE(*NullDereference): it has been found
    free(list->items[at].note);
    memmove(list->items + at, list->items + at + 1, (--list->count - at) * sizeof *list->items);
}

static bool put(struct bookmarks *list, struct position position, const char *note,
                struct error *err) {
    if (strlen(note) > BOOKMARKS_MAX_NOTE)
        return error_set(err, "a bookmark's note may have at most %d bytes", BOOKMARKS_MAX_NOTE);
    drop(list, position);
    if (list->count == BOOKMARKS_MAX_COUNT)
        return error_set(err, "a run may have at most %d bookmarks", BOOKMARKS_MAX_COUNT);
    size_t at = 0;
    find(list, position, &at);
    list->items = memory_grow(list->items, &list->capacity, list->count + 1, sizeof *list->items);
    memmove(list->items + at + 1, list->items + at, (list->count++ - at) * sizeof *list->items);
    list->items[at] = (struct bookmark){position, memory_copy_string(note)};
    return true;
}

void bookmarks_format(const struct bookmarks *list, struct buffer *out) {
    AUTO_FIELDS struct fields fields = {0};
    fields_add_number(&fields, "bookmarks", BOOKMARKS_VERSION);
    fields_add_digest(&fields, "run", &list->run);
    for (size_t i = 0; i < list->count; i++) {
        const struct bookmark *item = &list->items[i];
        AUTO_FREE char *value = memory_format("%" PRIu64 " %" PRIu64 " %s", item->position.step,
                                              item->position.instructions, item->note);
        fields_add(&fields, "bookmark", value);
    }
    fields_format(&fields, out);
}

static bool parse_one(struct bookmarks *list, const char *value, struct error *err) {
    AUTO_FREE char *copy = memory_copy_string(value);
    char *rest = copy;
    struct position position;
    if (!text_parse_number(strsep(&rest, " "), &position.step) || !rest ||
        !text_parse_number(strsep(&rest, " "), &position.instructions) || !rest ||
        (list->count && !is_before(list->items[list->count - 1].position, position)))
        return fields_malformed("bookmark", value, err);
    return put(list, position, rest, err);
}

bool bookmarks_parse(struct bookmarks *out, const uint8_t *at, size_t size, struct error *err) {
    *out = (struct bookmarks){0};
    AUTO_FIELDS struct fields fields = {0};
    uint64_t version = 0;
    if (!fields_parse(&fields, &at, at + size, err) ||
        !fields_number(&fields, "bookmarks", &version, err))
        return false;
    if (version != BOOKMARKS_VERSION) {
        error_set(err, "they have format %" PRIu64 ", and this release reads only %d", version,
                  BOOKMARKS_VERSION);
        err->code = ENOTSUP;
        return false;
    }
    if (!fields_digest(&fields, "run", &out->run, err))
        return false;
    size_t index = 0;
    for (const char *value; (value = fields_next(&fields, "bookmark", &index));)
        if (!parse_one(out, value, err))
            return false;
    return true;
}

bool bookmarks_load(struct bookmarks *out, const struct store *store, const struct digest *run,
                    struct error *err) {
    CLEANUP(file_unmap) struct mapped_file file = {0};
    size_t size = 0;
    *out = (struct bookmarks){.run = *run};
    if (store_map_sealed(store, STORE_BOOKMARKS, run, &file, &size, err)
            ? bookmarks_parse(out, file.data, size, err) &&
                  (digest_equal(&out->run, run) || error_set(err, "they are another run's"))
            : err->code == ENOENT)
        return true;
    char id[DIGEST_HEX_SIZE];
    AUTO_FREE char *path = store_path(store, STORE_BOOKMARKS, run);
    error_wrap(err, "cannot read the bookmarks of run %s", names_shorten(run, id));
    return error_hint(err, "to go on without them, move %s away", path);
}

/* Two windows may each change the list, so it is read and written under a lock. */
static bool load_locked(struct bookmarks *out, int *lock, const struct store *store,
                        const struct digest *run, struct error *err) {
    const char *folder = store_folder_path(store, STORE_BOOKMARKS);
    *lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*lock < 0)
        return error_errno(err, "cannot open %s", folder);
    flock(*lock, LOCK_EX);
    return bookmarks_load(out, store, run, err);
}

static bool save(const struct bookmarks *list, const struct store *store, struct error *err) {
    if (list->count == 0) {
        AUTO_FREE char *path = store_path(store, STORE_BOOKMARKS, &list->run);
        return file_remove(path, false, &(struct file_total){0}, err);
    }
    AUTO_BUFFER struct buffer text = {0};
    bookmarks_format(list, &text);
    return store_write_sealed(store, STORE_BOOKMARKS, &list->run, text.data, text.size, true, err);
}

bool bookmarks_set(const struct store *store, const struct digest *run, struct position position,
                   const char *note, struct error *err) {
    AUTO_CLOSE int lock = -1;
    AUTO_BOOKMARKS struct bookmarks list = {0};
    if (!load_locked(&list, &lock, store, run, err))
        return false;
    drop(&list, position);
    return (!note || put(&list, position, note, err)) && save(&list, store, err);
}

bool bookmarks_merge(const struct store *store, const struct bookmarks *offered,
                     struct error *err) {
    AUTO_CLOSE int lock = -1;
    AUTO_BOOKMARKS struct bookmarks list = {0};
    if (!load_locked(&list, &lock, store, &offered->run, err))
        return false;
    for (size_t i = 0; i < offered->count; i++) {
        const struct bookmark *item = &offered->items[i];
        size_t at = 0;
        // NOLINTNEXTLINE(*NullDereference): it has been found
        const char *ours = find(&list, item->position, &at) ? list.items[at].note : "";
        AUTO_FREE char *note = strstr(item->note, ours) ? memory_copy_string(item->note)
                               : strstr(ours, item->note)
                                   ? memory_copy_string(ours)
                                   : memory_format("%s\n%s", ours, item->note);
        /* What does not fit is still in the file that offered it, and the run matters more. */
        struct error ignored;
        put(&list, item->position, note, &ignored);
    }
    return save(&list, store, err);
}
