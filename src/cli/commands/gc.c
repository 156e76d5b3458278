#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/arguments.h"
#include "cli/print.h"
#include "cli/session.h"
#include "gc/collect.h"

#include <inttypes.h>

static const struct {
    const char *key, *noun;
} kinds[GARBAGE_KINDS] = {
    [GARBAGE_PAGES] = {"pages", "page"},
    [GARBAGE_KEYFRAMES] = {"keyframes", "keyframe list"},
    [GARBAGE_BLOBS] = {"blobs", "blob"},
    [GARBAGE_IMAGES] = {"images", "image"},
    [GARBAGE_CONTENTS] = {"host_files", "host file"},
    [GARBAGE_CACHE] = {"cache", "cached file"},
    [GARBAGE_LEFTOVERS] = {"leftovers", "unfinished file"},
};

static void print_freed(const struct collection *collection, uint64_t total, bool dry_run) {
    char text[UNITS_TEXT_SIZE];
    printf("%s %s\n", dry_run ? "would free" : "freed", units_describe_size(total, text));
    for (size_t i = 0; i < GARBAGE_KINDS; i++) {
        struct file_total freed = collection->freed[i];
        if (freed.count || freed.bytes)
            printf("%12s  %" PRIu64 " %s%s\n", units_describe_size(freed.bytes, text), freed.count,
                   kinds[i].noun, plural(freed.count));
    }
    fflush(stdout);
}

static json_t *freed_json(const struct collection *collection, uint64_t total, bool dry_run) {
    json_t *object = json_pack(
        "{s:o, s:b, s:b}", "freed_bytes", json_of_number(total), "dry_run", dry_run, "complete",
        !collection->in_use && !collection->unreadable && !collection->short_of_space);
    for (size_t i = 0; i < GARBAGE_KINDS; i++)
        json_object_set_new(object, kinds[i].key,
                            json_pack("{s:o, s:o}", "count",
                                      json_of_number(collection->freed[i].count), "bytes",
                                      json_of_number(collection->freed[i].bytes)));
    return object;
}

static bool gc_main(struct session *session, const struct arguments *arguments, int *status UNUSED,
                    struct error *err) {
    bool dry_run = arguments_has(arguments, "dry-run");
    struct collection collection;
    if (!session_open_store(session, STORE_TIDY, err) ||
        !collect_garbage(&collection, session->store, dry_run, err))
        return false;
    uint64_t total = 0;
    for (size_t i = 0; i < GARBAGE_KINDS; i++)
        total += collection.freed[i].bytes;
    if (arguments_has(arguments, "json"))
        print_json(freed_json(&collection, total, dry_run));
    else
        print_freed(&collection, total, dry_run);
    if (collection.in_use)
        print_note("other commands are running, so the files that they may need were kept");
    if (collection.short_of_space)
        print_note("some unused pages were left, since the disk is too full to repack the others");
    if (collection.unreadable) {
        print_note("%s", collection.unreadable_cause.message);
        print_note("that run may need any blob or image, so all of them were kept; remove it with "
                   "`rewind remove`, and run `rewind gc` again");
    }
    return true;
}

static const struct option_group options = {
    "Options", (const struct option[]){OPTION_DRY_RUN, OPTION_JSON, {0}}};

const struct command gc_command = {
    .name = "gc",
    .summary = "Free the disk space that no run needs",
    .description = "Frees the pages, kernels, traces, images and boot snapshots that no stored run "
                   "needs, and the unfinished files that killed commands left behind. It never "
                   "removes a run, and it is safe to use while other commands are running.",
    .examples = "rewind gc --dry-run\n"
                "rewind remove last && rewind gc",
    .groups = {&options},
    .main = gc_main,
};
