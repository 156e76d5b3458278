#include "judge/writers.h"

#include "trace/describe.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static uint64_t next_path_key(const struct event *event, struct event_part *part) {
    event_next_part(event, part);
    return hash_bytes(0, part->data, part->size);
}

static uint64_t path_key(const struct event *event) {
    return next_path_key(event, &(struct event_part){0});
}

uint64_t writers_file(const struct writers *writers, const struct event *event) {
    return u64_map_get(&writers->files, path_key(event));
}

static void close_handle(struct writers *writers, uint64_t handle) {
    for (size_t i = writers->count; i-- > 0;) {
        struct writer *writer = &writers->items[i];
        if (writer->handle != handle)
            continue;
        free(writer->path);
        memmove(writer, writer + 1, (--writers->count - i) * sizeof *writer);
        return;
    }
}

static const struct writer *open_handle(struct writers *writers, const struct event *event) {
    uint64_t file = event->values[1];
    uint64_t *made = u64_map_at(&writers->created, event->tid);
    bool created = *made == file;
    bool emptied = created || event->values[0] & O_TRUNC;
    *made = 0;
    *u64_map_at(&writers->files, path_key(event)) = file;
    if (!event->values[2])
        return NULL;
    /* A handle that the kernel's own threads closed is known to be gone only now. */
    close_handle(writers, event->values[2]);
    writers->items =
        memory_grow(writers->items, &writers->capacity, writers->count + 1, sizeof *writers->items);
    struct writer *writer = &writers->items[writers->count++];
    *writer = (struct writer){
        .handle = event->values[2],
        .file = file,
        .opener = event->tid,
        .changer = emptied ? event->tid : 0,
        .created = created,
        .emptied = emptied,
        .path = memory_format("%.*s", (int)event->size, (const char *)event->data),
    };
    return emptied ? writer : NULL;
}

/* A write does not say which handle it used. The likeliest is the latest that its own thread
 * opened, or else the nearest thread that it descends from, or else any. */
static struct writer *find_writer(struct writers *writers, uint64_t file, uint32_t tid) {
    const struct thread_table *table = &writers->table;
    for (const struct thread *thread = thread_table_find(table, tid);;
         thread = thread->parent ? &table->threads[thread->parent - 1] : NULL) {
        for (size_t i = writers->count; i-- > 0;)
            if (writers->items[i].file == file &&
                (!thread || writers->items[i].opener == thread->tid))
                return &writers->items[i];
        if (!thread)
            return NULL;
    }
}

static void rename_file(struct writers *writers, const struct event *event) {
    struct event_part part = {0};
    uint64_t *old = u64_map_at(&writers->files, next_path_key(event, &part));
    uint64_t file = *old;
    *old = 0;
    *u64_map_at(&writers->files, next_path_key(event, &part)) = file;
}

const struct writer *writers_add(struct writers *writers, const struct event *event) {
    struct writer *writer = NULL;
    thread_table_add(&writers->table, event);
    switch (event->kind) {
    case EVENT_CREATE:
        *u64_map_at(&writers->created, event->tid) = event->values[1];
        *u64_map_at(&writers->files, path_key(event)) = event->values[1];
        break;
    case EVENT_OPEN:
        return open_handle(writers, event);
    case EVENT_CLOSE:
        close_handle(writers, event->values[2]);
        break;
    case EVENT_RENAME:
        rename_file(writers, event);
        break;
    case EVENT_UNLINK:
        *u64_map_at(&writers->files, path_key(event)) = 0;
        break;
    case EVENT_WRITE:
        writer = find_writer(writers, writers_file(writers, event), event->tid);
        break;
    default:
        break;
    }
    if (writer) {
        writer->changer = event->tid;
        writer->emptied = writer->emptied && event->values[0] == 0;
    }
    return writer;
}

void writers_free(struct writers *writers) {
    for (size_t i = 0; i < writers->count; i++)
        free(writers->items[i].path);
    free(writers->items);
    thread_table_free(&writers->table);
    u64_map_free(&writers->files);
    u64_map_free(&writers->created);
}
