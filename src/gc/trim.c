/* Finding the files that no run needs means reading every record, so it is done only now and then.
 * A note in the home says how far the fast-growing folders may grow before the next time. */
#include "gc/trim.h"

#include "base/units.h"
#include "gc/collect.h"
#include "input/cache/cache.h"
#include "input/host/contents.h"
#include "store/claim.h"
#include "store/keyframes.h"
#include "store/presence.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOTE_NAME "when to trim, 1"

enum {
    /* Together they leave room, so that the next few commands need not trim again. */
    KEYFRAME_SHARE = 2,
    BOOT_SHARE = 4,
    SMALLEST_BOOT = 1 << 20, /* smaller files of the cache are notes */
    /* If what had to be spared is over the limit, it may grow by this share before the next look.
     */
    SLACK_SHARE = 8,
    SECONDS_BETWEEN_LOOKS = 3600,
    SECONDS_WHILE_IN_USE = 30,
};

struct note {
    uint64_t limit;
    uint64_t threshold; /* for quick_size() */
    int64_t seconds;    /* for which it holds, from when it was written */
};

bool trim_read_limit(uint64_t *limit, struct error *err) {
    const char *text = getenv("REWIND_CACHE_SIZE");
    *limit = TRIM_DEFAULT_LIMIT;
    return !text || !*text || units_parse_size(text, limit, err) ||
           error_wrap(err, "REWIND_CACHE_SIZE");
}

static uint64_t directory_size(const char *path) {
    DIR *listing = opendir(path);
    uint64_t size = 0;
    struct stat status;
    if (!listing)
        return 0;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (fstatat(dirfd(listing), entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
            size += (uint64_t)status.st_size;
    closedir(listing);
    return size;
}

static uint64_t folder_size(const struct store *store, enum store_folder folder) {
    return directory_size(store_folder_path(store, folder));
}

static uint64_t quick_size(const struct store *store) {
    AUTO_FREE char *images = cache_directory(store_home(store));
    return folder_size(store, STORE_PAGES) + folder_size(store, STORE_CACHE) +
           directory_size(images);
}

struct dated {
    struct digest name;
    struct timespec written;
    uint64_t size;
};

static int compare_newest_first(const void *left, const void *right) {
    const struct timespec *a = &((const struct dated *)left)->written;
    const struct timespec *b = &((const struct dated *)right)->written;
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec > b->tv_sec ? -1 : 1;
    return (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

/* The caller frees *out. */
static bool list_newest_first(const struct store *store, enum store_folder folder,
                              struct dated **out, size_t *count, struct error *err) {
    AUTO_FREE struct digest *names = NULL;
    if (!store_list(store, folder, &names, count, err))
        return false;
    *out = memory_new(*count + 1, sizeof **out);
    for (size_t i = 0; i < *count; i++) {
        AUTO_FREE char *path = store_path(store, folder, &names[i]);
        struct stat status = {0};
        stat(path, &status);
        (*out)[i] = (struct dated){names[i], status.st_mtim, (uint64_t)status.st_size};
    }
    qsort(*out, *count, sizeof **out, compare_newest_first);
    return true;
}

/* A command that has mapped one keeps it for as long as it needs. */
static bool drop_old_boots(const struct store *store, uint64_t budget, struct error *err) {
    AUTO_FREE struct dated *files = NULL;
    size_t count = 0;
    uint64_t kept = 0;
    if (!list_newest_first(store, STORE_CACHE, &files, &count, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = store_path(store, STORE_CACHE, &files[i].name);
        if (files[i].size < SMALLEST_BOOT)
            continue;
        if (kept == 0 || kept + files[i].size <= budget)
            kept += files[i].size;
        else
            unlink(path);
    }
    return true;
}

struct scales {
    struct u64_map sizes; /* of each stored page, until it has been counted */
    struct u64_map walked;
    uint64_t total;
};

static void scales_free(struct scales *scales) {
    u64_map_free(&scales->sizes);
    u64_map_free(&scales->walked);
}

static bool note_page_sizes(struct scales *scales, const struct store *store, struct error *err) {
    AUTO_FREE struct digest *names = NULL;
    size_t count = 0;
    if (!store_list(store, STORE_PAGES, &names, &count, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        AUTO_PACK struct pack pack = {0};
        bool is_open = pack_open(&pack, store, &names[i], err);
        for (size_t j = 0; is_open && j < pack.count; j++)
            *u64_map_at(&scales->sizes, digest_key(&pack.entries[j].id)) =
                pack.entries[j].size + sizeof *pack.entries;
    }
    return true;
}

static bool weigh_page(void *context, unsigned level UNUSED, uint64_t index UNUSED,
                       const struct digest *id, struct error *err UNUSED) {
    struct scales *scales = context;
    uint64_t *size = u64_map_at(&scales->sizes, digest_key(id));
    scales->total += *size;
    *size = 0;
    return true;
}

/* Runs share pages, so each list weighs only what the newer ones lack. */
static bool drop_old_keyframes(const struct store *store, uint64_t budget, struct error *err) {
    CLEANUP(scales_free) struct scales scales = {0};
    AUTO_PAGE_STORE struct page_store *pages = page_store_open(store);
    AUTO_FREE struct dated *lists = NULL;
    size_t count = 0;
    if (!list_newest_first(store, STORE_KEYFRAMES, &lists, &count, err) ||
        !note_page_sizes(&scales, store, err))
        return false;
    struct page_visitor visitor = {weigh_page, &scales, &scales.walked};
    for (size_t i = 0; i < count; i++) {
        AUTO_KEYFRAMES struct keyframes list = {0};
        struct error ignored; /* collecting drops a damaged list */
        if (scales.total <= budget &&
            keyframes_load(&list, store, &lists[i].name, UINT64_MAX, &ignored))
            keyframes_walk(&list, pages, &visitor, &ignored);
        if (i > 0 && scales.total > budget)
            keyframes_drop(store, &lists[i].name);
    }
    return true;
}

static bool drop_oldest(const struct store *store, uint64_t limit, struct error *err) {
    bool ok = store_hold_claims(store, err) && drop_old_boots(store, limit / BOOT_SHARE, err) &&
              (store_is_claimed(store, CLAIM_PAGES, NULL) ||
               drop_old_keyframes(store, limit / KEYFRAME_SHARE, err));
    store_admit_claims(store);
    return ok;
}

static uint64_t remakeable_size(const struct store *store) {
    return folder_size(store, STORE_PAGES) + folder_size(store, STORE_KEYFRAMES) +
           folder_size(store, STORE_CACHE);
}

/* May give too much if that is within the limit all the same. */
static bool measure(const struct store *store, uint64_t limit, uint64_t *size, struct error *err) {
    AUTO_FREE char *images = cache_directory(store_home(store));
    AUTO_FREE char *contents = contents_directory(store);
    uint64_t inputs =
        directory_size(images) + directory_size(contents) + folder_size(store, STORE_BLOBS);
    *size = remakeable_size(store);
    bool ok = *size > limit || *size + inputs <= limit / 2 || collect_measure(&inputs, store, err);
    *size += inputs;
    return ok;
}

static struct digest note_name(void) {
    return digest_of(NOTE_NAME, strlen(NOTE_NAME));
}

static bool is_due(const struct store *store, uint64_t limit) {
    CLEANUP(file_unmap) struct mapped_file file = {0};
    struct digest name = note_name();
    AUTO_FREE char *path = store_path(store, STORE_CACHE, &name);
    struct note note;
    struct stat status;
    struct error ignored;
    size_t size = 0;
    if (stat(path, &status) != 0 ||
        !store_map_sealed(store, STORE_CACHE, &name, &file, &size, &ignored) || size != sizeof note)
        return true;
    memcpy(&note, file.data, sizeof note);
    time_t age = time(NULL) - status.st_mtime;
    return note.limit != limit || age < -1 || age >= note.seconds ||
           quick_size(store) > note.threshold;
}

bool trim_caches(const struct store *store, uint64_t limit, struct error *err) {
    CLEANUP(presence_end) struct presence presence = {0};
    /* Nobody should wait here for `gc` or `doctor --verify`. */
    if (store_lock_fd(store) < 0 || !is_due(store, limit) ||
        store_is_claimed(store, CLAIM_EVERYTHING, NULL) || !presence_begin_trim(&presence, store))
        return true;
    struct collection collection = {0};
    uint64_t size = 0;
    bool ok = measure(store, limit, &size, err);
    if (ok && size > limit) {
        ok = drop_oldest(store, limit, err) && collect_garbage(&collection, store, false, err);
        size = remakeable_size(store);
    }
    /* Even after a failure, or a home without locks would be measured by every command. */
    uint64_t room = size < limit ? limit - size : limit / SLACK_SHARE;
    struct note note = {limit, quick_size(store) + room,
                        collection.in_use ? SECONDS_WHILE_IN_USE : SECONDS_BETWEEN_LOOKS};
    struct digest name = note_name();
    return store_write_sealed(store, STORE_CACHE, &name, &note, sizeof note, false, err) && ok;
}

void trim_soon(const struct store *store) {
    struct digest name = note_name();
    AUTO_FREE char *path = store_path(store, STORE_CACHE, &name);
    utimensat(AT_FDCWD, path, (struct timespec[2]){0}, 0);
}
