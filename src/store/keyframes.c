#include "store/keyframes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAGIC "RWDFRAME"

enum { MAGIC_SIZE = sizeof MAGIC - 1 };

struct header {
    char magic[MAGIC_SIZE];
    uint64_t version;
    struct digest run;
};

void keyframes_add(struct keyframes *list, const struct keyframe *keyframe) {
    size_t at = list->count;
    while (at > 0 && list->items[at - 1].moment >= keyframe->moment)
        at--;
    if (at == list->count || list->items[at].moment != keyframe->moment) {
        list->items = memory_grow(list->items, &list->capacity, list->count + 1, sizeof *keyframe);
        memmove(list->items + at + 1, list->items + at, (list->count++ - at) * sizeof *keyframe);
    }
    list->items[at] = *keyframe;
}

const struct keyframe *keyframes_find(const struct keyframes *list, uint64_t step,
                                      uint64_t after_step) {
    for (size_t i = list->count; i-- > 0;) {
        const struct keyframe *keyframe = &list->items[i];
        if (keyframe->step < step || (keyframe->step == step && keyframe->after_step <= after_step))
            return keyframe;
    }
    return NULL;
}

void keyframes_free(struct keyframes *list) {
    free(list->items);
    *list = (struct keyframes){0};
}

bool keyframes_load(struct keyframes *list, const struct store *store, const struct digest *run,
                    uint64_t limit, struct error *err) {
    CLEANUP(file_unmap) struct mapped_file file = {0};
    size_t size = 0;
    if (!store_map_sealed(store, STORE_KEYFRAMES, run, &file, &size, err))
        return err->code == ENOENT;
    struct header header = {MAGIC, KEYFRAMES_VERSION, *run};
    struct keyframe keyframe = {0};
    if (size >= sizeof header && memcmp(file.data, &header, offsetof(struct header, run)) != 0)
        return true;
    if (size < sizeof header || memcmp(file.data, &header, sizeof header) != 0 ||
        (size - sizeof header) % sizeof keyframe) {
        AUTO_FREE char *path = store_path(store, STORE_KEYFRAMES, run);
        return error_set(err, "%s is damaged: it does not hold this run's keyframes", path);
    }
    for (size_t at = sizeof header; at < size; at += sizeof keyframe) {
        memcpy(&keyframe, file.data + at, sizeof keyframe);
        if (keyframe.moment <= limit)
            keyframes_add(list, &keyframe);
    }
    return true;
}

bool keyframes_save(const struct keyframes *list, const struct store *store,
                    const struct digest *run, struct error *err) {
    AUTO_BUFFER struct buffer bytes = {0};
    buffer_append(&bytes, &(struct header){MAGIC, KEYFRAMES_VERSION, *run}, sizeof(struct header));
    buffer_append(&bytes, list->items, list->count * sizeof *list->items);
    return store_write_sealed(store, STORE_KEYFRAMES, run, bytes.data, bytes.size, false, err);
}

void keyframes_drop(const struct store *store, const struct digest *run) {
    AUTO_FREE char *path = store_path(store, STORE_KEYFRAMES, run);
    unlink(path);
}

bool keyframes_walk(const struct keyframes *list, struct page_store *pages,
                    const struct page_visitor *visitor, struct error *err) {
    for (size_t i = 0; i < list->count; i++)
        if (!page_tree_walk(pages, &list->items[i].state, visitor, err) ||
            !page_tree_walk(pages, &list->items[i].memory, visitor, err) ||
            !page_tree_walk(pages, &list->items[i].written, visitor, err))
            return false;
    return true;
}
