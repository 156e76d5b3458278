#include "input/host/contents.h"

#include "input/cache.h"
#include "input/host/inventory.h"
#include "store/claim.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define FOLDER "%s/files"
#define STAMPS FOLDER "/stamps"

/* The stamps are a hash table of a fixed size, so that a look costs one read however many files
 * have been seen. Writers take no lock: a slot that two have mixed up fails its seal. */
enum { BUCKET_COUNT = 1 << 15, BUCKET_SLOTS = 8, SEAL_SIZE = 24 };

struct slot {
    uint64_t place; /* stands for the file and offset, so a new version takes the old one's slot */
    uint8_t seal[SEAL_SIZE];
    struct digest digest;
};

char *contents_path(const struct store *store, const struct digest *digest) {
    char hex[DIGEST_HEX_SIZE];
    return memory_format(FOLDER "/%s", store_home(store), digest_to_hex(digest, hex));
}

bool contents_list(const struct store *store, struct digest **names, size_t *count,
                   struct error *err) {
    AUTO_FREE char *folder = memory_format(FOLDER, store_home(store));
    return store_list_directory(folder, "", names, count, err);
}

bool contents_forget(const struct store *store, bool dry_run, struct file_total *total,
                     struct error *err) {
    AUTO_FREE char *path = memory_format(STAMPS, store_home(store));
    return file_remove(path, dry_run, total, err);
}

static bool is_untouched(const char *path, uint64_t size) {
    struct stat status;
    return stat(path, &status) == 0 && (uint64_t)status.st_size == size &&
           cache_is_marked_sound(&status);
}

static bool explain(const struct host_part *part, const char *state, struct error *err) {
    error_wrap(err, "the stored copy of %s is %s", part->node->path, state);
    return error_hint(err, "a run that reads the same file stores it again, as does importing");
}

bool contents_verify(const struct store *store, const struct host_part *part, struct error *err) {
    AUTO_FREE char *path = contents_path(store, &part->digest);
    struct digest actual;
    if (!cache_hash_file(path, &(struct meter){0}, &actual, err))
        return explain(part, "missing", err);
    if (digest_equal(&actual, &part->digest))
        return true;
    utimensat(AT_FDCWD, path, NULL, 0); /* so that it is no longer taken for sound */
    error_set(err, "%s does not match its name", path);
    return explain(part, "damaged", err);
}

bool contents_check(const struct store *store, const struct host_part *part, struct error *err) {
    AUTO_FREE char *path = contents_path(store, &part->digest);
    if (is_untouched(path, host_part_range(part->node, part->index).size))
        return true;
    if (!contents_verify(store, part, err))
        return false;
    cache_mark_sound(path);
    return true;
}

bool contents_check_all(const struct store *store, const struct digest *inventory, bool thoroughly,
                        struct error *err) {
    AUTO_HOST_TREE struct host_tree tree = {0};
    if (!inventory_load(&tree, store, inventory, err))
        return false;
    for (size_t i = 0; i < tree.part_count; i++)
        if (host_part_has_contents(tree.parts[i]) &&
            !(thoroughly ? contents_verify : contents_check)(store, tree.parts[i], err))
            return false;
    return true;
}

bool contents_read(const struct store *store, const struct host_part *part, uint64_t offset,
                   void *data, size_t size, struct error *err) {
    /* A run may read more files than we could keep open or mapped. */
    AUTO_FREE char *path = contents_path(store, &part->digest);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : pread(fd, data, size, (off_t)offset);
    if (got == (ssize_t)size)
        return true;
    if (got < 0)
        error_errno(err, "cannot read %s", path);
    else
        error_set(err, "%s is too short", path);
    return explain(part, "unreadable", err);
}

bool contents_writer_open(struct contents_writer *out, const struct store *store,
                          struct error *err) {
    AUTO_FREE char *folder = memory_format(FOLDER, store_home(store));
    AUTO_FREE char *stamps = memory_format(STAMPS, store_home(store));
    store_claim(store, CLAIM_CONTENTS, NULL);
    if (!file_make_directories(folder, err))
        return false;
    *out = (struct contents_writer){
        store, .stamps = open(stamps, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)};
    return true;
}

void contents_writer_close(struct contents_writer *writer) {
    if (writer->store)
        file_close_at(&writer->stamps);
    buffer_free(&writer->unsynced);
    *writer = (struct contents_writer){0};
}

bool contents_put(struct contents_writer *writer, const void *data, size_t size,
                  struct digest *digest, struct error *err) {
    *digest = digest_of(data, size);
    AUTO_FREE char *path = contents_path(writer->store, digest);
    AUTO_PENDING struct pending_file file = {0};
    if (is_untouched(path, size))
        return true;
    if (!store_begin(writer->store, &file, err) || !file_write_fd(file.fd, path, data, size, err))
        return false;
    cache_mark_sound(file.temporary_path);
    /* The disk works while the guest does, which leaves contents_sync() little to wait for. */
    sync_file_range(file.fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    if (!pending_file_commit(&file, path, false, err))
        return false;
    buffer_append(&writer->unsynced, digest, sizeof *digest);
    return true;
}

bool contents_sync(struct contents_writer *writer, struct error *err) {
    for (size_t at = 0; at < writer->unsynced.size; at += sizeof(struct digest)) {
        AUTO_FREE char *path =
            contents_path(writer->store, (const struct digest *)(writer->unsynced.data + at));
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0 || fsync(fd) != 0)
            return error_errno(err, "cannot write %s", path);
    }
    buffer_free(&writer->unsynced);
    return true;
}

static struct slot make_slot(const struct file_version *version, struct host_range range,
                             const struct digest *digest) {
    struct slot slot = {tally_key(tally_key(version->device, version->inode), range.offset),
                        .digest = *digest};
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add(&hasher, version, sizeof *version);
    hasher_add(&hasher, &range, sizeof range);
    hasher_add(&hasher, digest, sizeof *digest);
    memcpy(slot.seal, hasher_finish(&hasher).bytes, sizeof slot.seal);
    return slot;
}

/* Gives the slot that has this place, or else one to put it in, and returns where that is. */
static off_t find_slot(const struct contents_writer *writer, uint64_t place, struct slot *out) {
    struct slot bucket[BUCKET_SLOTS] = {0};
    off_t start = (off_t)(place % BUCKET_COUNT * sizeof bucket);
    size_t index = 0;
    if (pread(writer->stamps, bucket, sizeof bucket, start) > 0)
        while (index < BUCKET_SLOTS && bucket[index].place && bucket[index].place != place)
            index++;
    if (index == BUCKET_SLOTS)
        index = place / BUCKET_COUNT % BUCKET_SLOTS;
    *out = bucket[index];
    return start + (off_t)(index * sizeof *out);
}

bool contents_recall(const struct contents_writer *writer, const struct file_version *version,
                     struct host_range range, struct digest *digest) {
    struct slot found = {0};
    find_slot(writer, make_slot(version, range, &found.digest).place, &found);
    struct slot expected = make_slot(version, range, &found.digest);
    if (memcmp(&found, &expected, sizeof found) != 0)
        return false;
    *digest = found.digest;
    AUTO_FREE char *path = contents_path(writer->store, digest);
    return is_untouched(path, range.size);
}

void contents_remember(const struct contents_writer *writer, const struct file_version *version,
                       struct host_range range, const struct digest *digest) {
    struct slot slot = make_slot(version, range, digest);
    struct slot old;
    /* If this fails, the file is merely read again. */
    ssize_t wrote UNUSED =
        pwrite(writer->stamps, &slot, sizeof slot, find_slot(writer, slot.place, &old));
}
