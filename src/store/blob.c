#include "store/blob.h"

#include "store/claim.h"
#include "store/remake.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

/* The coarsest file times in use are FAT's two seconds. */
enum { SETTLING_SECONDS = 3 };

static bool is_stored(const struct store *store, const struct digest *id, const void *data,
                      size_t size) {
    AUTO_FREE char *path = store_path(store, STORE_BLOBS, id);
    CLEANUP(file_unmap) struct mapped_file stored = {0};
    struct error ignored;
    return file_map(&stored, path, &ignored) && stored.size == size &&
           (size == 0 || memcmp(stored.data, data, size) == 0);
}

bool blob_put(const struct store *store, const void *data, size_t size, struct digest *id,
              struct error *err) {
    *id = digest_of(data, size);
    store_claim(store, CLAIM_FILE, id);
    if (is_stored(store, id, data, size))
        return true;
    AUTO_PENDING struct pending_file file = {0};
    return store_begin(store, &file, err) &&
           file_write_fd(file.fd, store_folder_path(store, STORE_BLOBS), data, size, err) &&
           store_commit(store, &file, STORE_BLOBS, id, true, err);
}

/* Hashes what identifies one state of a host file, without reading it. It has `settled` if it
 * changed so long ago that another change would give it a different time. */
static bool blob_file_stamp(const char *path, struct digest *stamp, bool *settled,
                            struct error *err) {
    struct stat status;
    if (stat(path, &status) != 0)
        return error_errno(err, "cannot open %s", path);
    const uint64_t facts[] = {status.st_dev,         status.st_ino,          status.st_size,
                              status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                              status.st_ctim.tv_nsec};
    *stamp = digest_of(facts, sizeof facts);
    *settled = time(NULL) - status.st_ctim.tv_sec >= SETTLING_SECONDS;
    return true;
}

/* What the cache says about a host file: its blob, and how that looked when last compared. */
struct known_file {
    struct digest id;
    struct digest blob_stamp;
};

static bool stamp_blob(const struct store *store, const struct digest *id, struct digest *stamp) {
    AUTO_FREE char *path = store_path(store, STORE_BLOBS, id);
    bool settled = false;
    struct error ignored;
    return blob_file_stamp(path, stamp, &settled, &ignored);
}

bool blob_recall(const struct store *store, const struct digest *stamp, struct digest *id) {
    CLEANUP(file_unmap) struct mapped_file file = {0};
    struct known_file known;
    struct error ignored;
    size_t size = 0;
    if (!store_map_sealed(store, STORE_CACHE, stamp, &file, &size, &ignored) ||
        size != sizeof known)
        return false;
    memcpy(&known, file.data, sizeof known);
    *id = known.id;
    struct digest blob_stamp;
    return stamp_blob(store, id, &blob_stamp) && digest_equal(&blob_stamp, &known.blob_stamp);
}

static void remember(const struct store *store, const struct digest *stamp,
                     const struct digest *id) {
    struct known_file known = {.id = *id};
    struct error ignored; /* without the note, the file is merely read again */
    if (stamp_blob(store, id, &known.blob_stamp))
        store_write_sealed(store, STORE_CACHE, stamp, &known, sizeof known, false, &ignored);
}

/* A copy, since a mapping could change between being hashed and being stored. */
static bool put_copy(const struct store *store, const char *path, struct digest *id,
                     struct error *err) {
    AUTO_BUFFER struct buffer contents = {0};
    return file_read(path, SIZE_MAX, &contents, err) &&
           blob_put(store, contents.data, contents.size, id, err);
}

struct original {
    const struct store *store;
    char path[];
};

static bool put_again(void *context, struct error *err) {
    const struct original *original = context;
    return put_copy(original->store, original->path, &(struct digest){0}, err);
}

static void offer_original(const struct store *store, const char *path, const struct digest *id) {
    struct original *original = memory_new(1, sizeof *original + strlen(path) + 1);
    original->store = store;
    stpcpy(original->path, path);
    remake_offer(store, id, (struct remaker){put_again, free, original});
}

bool blob_put_file(const struct store *store, const char *path, struct digest *id,
                   struct error *err) {
    struct digest stamp;
    bool settled = false;
    if (!blob_file_stamp(path, &stamp, &settled, err))
        return false;
    if (blob_recall(store, &stamp, id)) {
        store_claim(store, CLAIM_FILE, id);
        if (blob_recall(store, &stamp, id)) {
            offer_original(store, path, id);
            return true;
        }
    }
    if (!put_copy(store, path, id, err))
        return false;
    if (settled)
        remember(store, &stamp, id);
    return true;
}

void blob_distrust(const struct store *store, const struct digest *id) {
    AUTO_FREE char *path = store_path(store, STORE_BLOBS, id);
    utimensat(AT_FDCWD, path, NULL, 0);
}

static bool map_checked(const struct store *store, const struct digest *id, const char *what,
                        struct mapped_file *out, struct error *err) {
    AUTO_FREE char *path = store_path(store, STORE_BLOBS, id);
    if (!file_map(out, path, err))
        return error_wrap(err, "the stored %s is %s", what,
                          err->code == ENOENT ? "missing" : "unreadable");
    struct digest actual = digest_of(out->data, out->size);
    if (digest_equal(&actual, id))
        return true;
    file_unmap(out);
    blob_distrust(store, id);
    error_set(err, "the stored %s is damaged: %s does not match its name", what, path);
    return error_hint(err, "any `rewind run` with the same %s stores it again", what);
}

bool blob_map(const struct store *store, const struct digest *id, const char *what,
              struct mapped_file *out, struct error *err) {
    return map_checked(store, id, what, out, err) ||
           (remake_try(store, id) && map_checked(store, id, what, out, err));
}
