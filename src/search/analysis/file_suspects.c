#include "search/analysis/file_suspects.h"

#include "trace/threads.h"

#include <fcntl.h>
#include <string.h>

enum { MAX_SUSPECTS = 4096, MAX_FILES = 1 << 18 };

struct file_use {
    size_t thread; /* one more than its index in the table, or 0 if there was none */
    size_t threads_then;
    uint64_t ns;
    struct suspect_instance place;
};

/* A file is incomplete between being truncated and being written, so both changes are kept. */
struct file_history {
    struct file_use first_change, last_change, read;
};

struct file_scan {
    struct sharing *sharing;
    const struct machine_profile *profile;
    size_t passed; /* how many of the profile's segments are before the current event */
    struct u64_map numbers, segments; /* from 1: of threads by tid, and of the last by number */
    struct thread_table table;
    struct u64_map live_children,
        is_parallel;      /* by thread; the second is 1 once it has had two at a time */
    struct u64_map index; /* of files by path, from 1 */
    struct buffer files;
    size_t found;
};

static size_t parent_of(const struct file_scan *scan, size_t thread) {
    return scan->table.threads[thread - 1].parent;
}

/* A thread that did not exist at the earlier use can overtake it only if their common ancestor has
 * been seen to run children in parallel, as `make -j` does and a compiler's driver does not. */
static bool can_overtake(const struct file_scan *scan, const struct file_use *earlier,
                         size_t later) {
    size_t ancestor = earlier->thread;
    if (later <= earlier->threads_then)
        return later != ancestor;
    while (ancestor != later) {
        size_t *younger = ancestor > later ? &ancestor : &later;
        *younger = parent_of(scan, *younger);
    }
    return ancestor != earlier->thread && u64_map_get(&scan->is_parallel, ancestor);
}

static void suspect(struct file_scan *scan, struct file_use *earlier,
                    const struct file_use *later) {
    if (!earlier->thread || !earlier->place.thread || scan->found == MAX_SUSPECTS ||
        !can_overtake(scan, earlier, later->thread))
        return;
    struct suspect found = {SUSPECT_FILE, .instances = {earlier->place}, .seen = 1};
    found.instances->gap_ns = later->ns - earlier->ns;
    buffer_append(&scan->sharing->suspects, &found, sizeof found);
    scan->found++;
    earlier->place.thread = 0;
}

/* The place is the system call that the event is in, or else the one before. */
static struct file_use use_of(struct file_scan *scan, const struct event *event, size_t thread) {
    const struct machine_profile *profile = scan->profile;
    for (; scan->passed < profile->segment_count &&
           profile->segments[scan->passed].step < event->step;
         scan->passed++)
        *u64_map_at(&scan->segments, profile->segments[scan->passed].thread + 1) = scan->passed + 1;
    uint32_t number = (uint32_t)u64_map_get(&scan->numbers, event->tid);
    uint64_t last = u64_map_get(&scan->segments, number);
    const struct machine_segment *segment = last ? &profile->segments[last - 1] : NULL;
    struct file_use use = {thread, scan->table.count, event->virtual_ns, {0}};
    if (segment && segment->instructions)
        use.place = (struct suspect_instance){number, segment->count,
                                              .instructions = segment->instructions - 1};
    return use;
}

static void use_path(struct file_scan *scan, const struct file_use *now, const char *path,
                     size_t size, bool changes) {
    uint64_t key = hash_bytes(0, path, strnlen(path, size));
    uint64_t number = u64_map_get(&scan->index, key);
    if (!number && scan->index.count < MAX_FILES) {
        buffer_append(&scan->files, &(struct file_history){0}, sizeof(struct file_history));
        number = *u64_map_at(&scan->index, key) = BUFFER_COUNT(&scan->files, struct file_history);
    }
    if (!number)
        return;
    struct file_history *file = (struct file_history *)scan->files.data + (number - 1);
    suspect(scan, &file->first_change, now);
    suspect(scan, &file->last_change, now);
    if (!changes) {
        file->read = *now;
        return;
    }
    suspect(scan, &file->read, now);
    if (file->first_change.thread != now->thread)
        *file = (struct file_history){.first_change = *now};
    else if (file->first_change.place.calls != now->place.calls)
        file->last_change = *now;
}

static bool take_event(void *context, uint64_t index UNUSED, const struct event *event) {
    struct file_scan *scan = context;
    thread_table_add(&scan->table, event);
    const struct thread *found = thread_table_find(&scan->table, event->tid);
    if (!found)
        return true;
    size_t thread = (size_t)(found - scan->table.threads) + 1;
    if (event->kind == EVENT_FORK && ++*u64_map_at(&scan->live_children, thread) > 1)
        *u64_map_at(&scan->is_parallel, thread) = 1;
    if (event->kind == EVENT_EXIT)
        --*u64_map_at(&scan->live_children, found->parent);
    const char *path = (const char *)event->data;
    if (!event->size || strncmp(path, "/dev/", event->size < 5 ? event->size : 5) == 0)
        return true;
    struct file_use now = use_of(scan, event, thread);
    bool only_reads = event->kind == EVENT_EXEC || event->kind == EVENT_READ ||
                      (event->kind == EVENT_OPEN && !(event->values[0] & O_TRUNC));
    size_t length = strnlen(path, event->size);
    use_path(scan, &now, path, length, !only_reads);
    if (event->kind == EVENT_RENAME && length < event->size)
        use_path(scan, &now, path + length + 1, event->size - length - 1, true);
    return true;
}

bool file_suspects_add(struct sharing *sharing, const struct machine_profile *profile,
                       const struct store *store, const struct run_record *record,
                       struct error *err) {
    static const enum event_kind wanted[] = {EVENT_EXIT,   EVENT_OPEN,   EVENT_READ,  EVENT_WRITE,
                                             EVENT_RENAME, EVENT_UNLINK, EVENT_CREATE};
    struct file_scan scan = {.sharing = sharing, .profile = profile};
    uint64_t kinds = THREAD_TABLE_KINDS;
    for (size_t i = 0; i < ARRAY_LENGTH(wanted); i++)
        kinds |= event_kind_bit(wanted[i]);
    for (size_t i = 0; i < profile->thread_count; i++)
        *u64_map_at(&scan.numbers, profile->threads[i].tid) = i + 1;
    AUTO_TRACE struct trace *trace = NULL;
    bool ok = record_open_trace(&trace, store, record, err) &&
              trace_visit(trace, trace_query_kinds(kinds), take_event, &scan, err);
    u64_map_free(&scan.numbers);
    u64_map_free(&scan.segments);
    u64_map_free(&scan.live_children);
    u64_map_free(&scan.is_parallel);
    u64_map_free(&scan.index);
    buffer_free(&scan.files);
    thread_table_free(&scan.table);
    return ok;
}
