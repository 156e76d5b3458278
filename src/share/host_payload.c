#include "share/host_payload.h"

#include "input/host/contents.h"
#include "input/host/inventory.h"

#include <stdlib.h>
#include <string.h>

#define PAYLOAD_NAME "host files"

struct payload_item {
    struct digest digest;
    uint64_t size;
};

void host_payload_free(struct host_payload *payload) {
    free(payload->items);
    *payload = (struct host_payload){0};
}

static int compare_items(const void *a, const void *b) {
    return memcmp(a, b, sizeof(struct payload_item));
}

static void add_tree(struct host_payload *payload, const struct host_tree *tree) {
    payload->is_expected = true;
    payload->items = memory_grow(payload->items, &payload->capacity,
                                 payload->count + tree->part_count + 1, sizeof *payload->items);
    size_t count = payload->count;
    for (size_t i = 0; i < tree->part_count; i++) {
        const struct host_part *part = tree->parts[i];
        if (host_part_has_contents(part))
            payload->items[count++] =
                (struct payload_item){part->digest, host_part_range(part->node, part->index).size};
    }
    qsort(payload->items, count, sizeof *payload->items, compare_items);
    payload->count = payload->size = 0;
    for (size_t i = 0; i < count; i++) {
        if (payload->count &&
            compare_items(&payload->items[payload->count - 1], &payload->items[i]) == 0)
            continue;
        payload->size += payload->items[i].size;
        payload->items[payload->count++] = payload->items[i];
    }
}

struct loader {
    const struct store *store;
    struct host_payload payload;
    size_t next;
    struct mapped_file file;
};

static void loader_free(struct loader *loader) {
    host_payload_free(&loader->payload);
    file_unmap(&loader->file);
}

static bool load_next(void *context, const uint8_t **data, size_t *size, struct error *err) {
    struct loader *loader = context;
    const struct payload_item *item = &loader->payload.items[loader->next++];
    AUTO_FREE char *path = contents_path(loader->store, &item->digest);
    file_unmap(&loader->file);
    if (!file_map(&loader->file, path, err))
        return error_wrap(err, "a stored copy of a host file is missing");
    *data = loader->file.data;
    *size = loader->file.size;
    struct digest actual = digest_of(*data, *size);
    return (*size == item->size && digest_equal(&actual, &item->digest)) ||
           error_set(err, "a stored copy of a host file is damaged: %s does not match its name",
                     path);
}

bool host_payload_export(struct rwd_writer *writer, const struct store *store,
                         const struct need *files, size_t count, struct error *err) {
    CLEANUP(loader_free) struct loader loader = {.store = store};
    for (size_t i = 0; i < count; i++) {
        AUTO_HOST_TREE struct host_tree tree = {0};
        if (files[i].kind != NEED_INVENTORY)
            continue;
        if (!inventory_load(&tree, store, &files[i].digest, err))
            return false;
        add_tree(&loader.payload, &tree);
    }
    struct digest content;
    return !loader.payload.is_expected ||
           rwd_add_from(writer, SHARE_KIND_CONTENTS, 0, (struct rwd_source){load_next, &loader},
                        loader.payload.size, &content, err);
}

bool host_payload_add_inventory(struct host_payload *payload, const struct buffer *inventory,
                                struct error *err) {
    AUTO_HOST_TREE struct host_tree tree = {0};
    if (!inventory_parse(&tree, inventory->data, inventory->size, err))
        return false;
    add_tree(payload, &tree);
    return true;
}

struct unloader {
    const struct host_payload *payload;
    size_t next;
    struct buffer bytes;           /* of that item, so far */
    struct contents_writer writer; /* zeroed if they are only checked */
    struct file_total added;
};

static void unloader_free(struct unloader *unloader) {
    buffer_free(&unloader->bytes);
    contents_writer_close(&unloader->writer);
}

static bool finish_item(struct unloader *unloader, struct error *err) {
    const struct payload_item *item = &unloader->payload->items[unloader->next++];
    struct contents_writer *writer = &unloader->writer;
    size_t stored_before = writer->unsynced.size;
    struct digest actual;
    if (!writer->store)
        actual = digest_of(unloader->bytes.data, item->size);
    else if (!contents_put(writer, unloader->bytes.data, item->size, &actual, err))
        return false;
    if (writer->unsynced.size > stored_before) {
        unloader->added.count++;
        unloader->added.bytes += item->size;
    }
    buffer_truncate(&unloader->bytes, 0);
    return digest_equal(&actual, &item->digest) ||
           error_set(err, "its " PAYLOAD_NAME " are not those that its run read");
}

static bool unload(void *context, const void *data, size_t size, struct error *err) {
    struct unloader *unloader = context;
    for (size_t used = 0; unloader->next < unloader->payload->count;) {
        size_t missing = unloader->payload->items[unloader->next].size - unloader->bytes.size;
        size_t taken = missing < size - used ? missing : size - used;
        buffer_append(&unloader->bytes, (const uint8_t *)data + used, taken);
        used += taken;
        if (taken < missing)
            break;
        if (!finish_item(unloader, err))
            return false;
    }
    return true;
}

/* The last call is for an empty file that nothing follows. */
static bool unload_all(struct unloader *unloader, const struct rwd *archive, struct error *err) {
    return rwd_extract(archive, unloader->payload->entry - 1, PAYLOAD_NAME, unload, unloader,
                       err) &&
           unload(unloader, "", 0, err);
}

bool host_payload_check(struct host_payload *payload, const struct rwd *archive,
                        struct error *err) {
    CLEANUP(unloader_free) struct unloader unloader = {.payload = payload};
    if (!payload->is_expected)
        return !payload->entry ||
               error_set(err, "it holds " PAYLOAD_NAME " that none of its runs read");
    if (!payload->entry || archive->entries[payload->entry - 1].size != payload->size)
        return error_set(err, "it lacks the " PAYLOAD_NAME " that its run read");
    return unload_all(&unloader, archive, err);
}

bool host_payload_import(const struct host_payload *payload, const struct rwd *archive,
                         const struct store *store, struct file_total *added, struct error *err) {
    CLEANUP(unloader_free) struct unloader unloader = {.payload = payload};
    if (payload->is_expected &&
        !(contents_writer_open(&unloader.writer, store, err) &&
          unload_all(&unloader, archive, err) && contents_sync(&unloader.writer, err)))
        return false;
    added->count += unloader.added.count;
    added->bytes += unloader.added.bytes;
    return true;
}
