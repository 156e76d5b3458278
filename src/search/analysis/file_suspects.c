#include "search/analysis/file_suspects.h"

#include "trace/threads.h"

#include <fcntl.h>
#include <string.h>

enum { MAX_SUSPECTS = 4096, MAX_FILES = 1 << 18 };

struct use {
    size_t thread; /* one more than its index in the table, or 0 if there was none */
    size_t threads_then;
    uint64_t ns;
    struct instance place;
};

/* Between a file's being emptied and its being written is a window, so both are kept. */
struct file {
    struct use first_change, last_change, read;
};

struct reader {
    struct sharing *sharing;
    const struct machine_profile *profile;
    size_t passed;                    /* stretches */
    struct u64_map numbers, segments; /* from 1: of threads by tid, and of the last by number */
    struct thread_table table;
    struct u64_map live_children, juggles; /* by thread; the second is 1 once it has had two */
    struct u64_map index;                  /* of files by path, from 1 */
    struct buffer files;
    size_t found;
};

static size_t parent_of(const struct reader *reader, size_t thread) {
    return reader->table.threads[thread - 1].parent;
}

/* A thread that is made later can overtake only if whoever decides between the two has been seen to
 * run things side by side, as `make -j` does and a compiler's driver does not. */
static bool can_overtake(const struct reader *reader, const struct use *earlier, size_t later) {
    size_t ancestor = earlier->thread;
    if (later <= earlier->threads_then)
        return later != ancestor;
    while (ancestor != later) {
        size_t *younger = ancestor > later ? &ancestor : &later;
        *younger = parent_of(reader, *younger);
    }
    return ancestor != earlier->thread && u64_map_get(&reader->juggles, ancestor);
}

static void suspect(struct reader *reader, struct use *earlier, const struct use *later) {
    if (!earlier->thread || !earlier->place.thread || reader->found == MAX_SUSPECTS ||
        !can_overtake(reader, earlier, later->thread))
        return;
    struct suspect found = {SUSPECT_FILE, .instances = {earlier->place}, .seen = 1};
    found.instances->gap_ns = later->ns - earlier->ns;
    buffer_append(&reader->sharing->suspects, &found, sizeof found);
    reader->found++;
    earlier->place.thread = 0;
}

/* The place is the system call that the event is in, or else the one before. */
static struct use use_of(struct reader *reader, const struct event *event, size_t thread) {
    const struct machine_profile *profile = reader->profile;
    for (; reader->passed < profile->segment_count &&
           profile->segments[reader->passed].step < event->step;
         reader->passed++)
        *u64_map_at(&reader->segments, profile->segments[reader->passed].thread + 1) =
            reader->passed + 1;
    uint32_t number = (uint32_t)u64_map_get(&reader->numbers, event->tid);
    uint64_t last = u64_map_get(&reader->segments, number);
    const struct machine_segment *segment = last ? &profile->segments[last - 1] : NULL;
    struct use use = {thread, reader->table.count, event->virtual_ns, {0}};
    if (segment && segment->instructions)
        use.place =
            (struct instance){number, segment->count, .instructions = segment->instructions - 1};
    return use;
}

static void use_path(struct reader *reader, const struct use *now, const char *path, size_t size,
                     bool changes) {
    uint64_t key = hash_bytes(0, path, strnlen(path, size));
    uint64_t number = u64_map_get(&reader->index, key);
    if (!number && reader->index.count < MAX_FILES) {
        buffer_append(&reader->files, &(struct file){0}, sizeof(struct file));
        number = *u64_map_at(&reader->index, key) = BUFFER_COUNT(&reader->files, struct file);
    }
    if (!number)
        return;
    struct file *file = (struct file *)reader->files.data + (number - 1);
    suspect(reader, &file->first_change, now);
    suspect(reader, &file->last_change, now);
    if (!changes) {
        file->read = *now;
        return;
    }
    suspect(reader, &file->read, now);
    if (file->first_change.thread != now->thread)
        *file = (struct file){.first_change = *now};
    else if (file->first_change.place.calls != now->place.calls)
        file->last_change = *now;
}

static bool take_event(void *context, uint64_t index UNUSED, const struct event *event) {
    struct reader *reader = context;
    thread_table_add(&reader->table, event);
    const struct thread *found = thread_table_find(&reader->table, event->tid);
    if (!found)
        return true;
    size_t thread = (size_t)(found - reader->table.threads) + 1;
    if (event->kind == EVENT_FORK && ++*u64_map_at(&reader->live_children, thread) > 1)
        *u64_map_at(&reader->juggles, thread) = 1;
    if (event->kind == EVENT_EXIT)
        --*u64_map_at(&reader->live_children, found->parent);
    const char *path = (const char *)event->data;
    if (!event->size || strncmp(path, "/dev/", event->size < 5 ? event->size : 5) == 0)
        return true;
    struct use now = use_of(reader, event, thread);
    bool looks = event->kind == EVENT_EXEC || event->kind == EVENT_READ ||
                 (event->kind == EVENT_OPEN && !(event->values[0] & O_TRUNC));
    size_t length = strnlen(path, event->size);
    use_path(reader, &now, path, length, !looks);
    if (event->kind == EVENT_RENAME && length < event->size)
        use_path(reader, &now, path + length + 1, event->size - length - 1, true);
    return true;
}

bool file_suspects_add(struct sharing *sharing, const struct machine_profile *profile,
                       const struct store *store, const struct run_record *record,
                       struct error *err) {
    static const enum event_kind wanted[] = {EVENT_EXIT,   EVENT_OPEN,   EVENT_READ,  EVENT_WRITE,
                                             EVENT_RENAME, EVENT_UNLINK, EVENT_CREATE};
    struct reader reader = {.sharing = sharing, .profile = profile};
    uint64_t kinds = THREAD_TABLE_KINDS;
    for (size_t i = 0; i < ARRAY_LENGTH(wanted); i++)
        kinds |= event_kind_bit(wanted[i]);
    for (size_t i = 0; i < profile->thread_count; i++)
        *u64_map_at(&reader.numbers, profile->threads[i].tid) = i + 1;
    AUTO_TRACE struct trace *trace = NULL;
    bool ok = record_open_trace(&trace, store, record, err) &&
              trace_visit(trace, trace_query_kinds(kinds), take_event, &reader, err);
    u64_map_free(&reader.numbers);
    u64_map_free(&reader.segments);
    u64_map_free(&reader.live_children);
    u64_map_free(&reader.juggles);
    u64_map_free(&reader.index);
    buffer_free(&reader.files);
    thread_table_free(&reader.table);
    return ok;
}
