#include "input/host/contents.h"

#include "input/cache/cache.h"
#include "input/cache/sums.h"
#include "input/host/inventory.h"
#include "store/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define FOLDER "%s/files"
#define STAMPS "stamps"

/* The stamps are a hash table of a fixed size, so that a look costs one read however many files
 * have been seen. Writers take no lock: a slot that two have mixed up fails its seal. */
enum { BUCKET_COUNT = 1 << 15, BUCKET_SLOTS = 8, SEAL_SIZE = 24 };

/* Up to this size a file has no sums, since its hash is quick enough to take at every read. */
enum { MAX_UNSUMMED_SIZE = 32 << 10 };

struct slot {
    uint64_t place; /* stands for the file and offset, so a new version takes the old one's slot */
    uint8_t seal[SEAL_SIZE];
    struct digest digest;
};

char *contents_directory(const struct store *store) {
    return memory_format(FOLDER, store_home(store));
}

char *contents_path(const struct store *store, const struct digest *digest) {
    char hex[DIGEST_HEX_SIZE];
    return memory_format(FOLDER "/%s", store_home(store), digest_to_hex(digest, hex));
}

bool contents_list(const struct store *store, struct digest **names, size_t *count,
                   struct error *err) {
    AUTO_FREE char *folder = contents_directory(store);
    return store_list_directory(folder, "", names, count, err);
}

bool contents_forget(const struct store *store, bool dry_run, struct file_total *total,
                     struct error *err) {
    AUTO_FREE char *path = memory_format(FOLDER "/" STAMPS, store_home(store));
    return file_remove(path, dry_run, total, err);
}

static char *sums_path(const struct store *store, const struct digest *digest) {
    AUTO_FREE char *path = contents_path(store, digest);
    return memory_format("%s" SUMS_SUFFIX, path);
}

bool contents_remove(const struct store *store, const struct digest *digest, bool dry_run,
                     struct file_total *total, struct error *err) {
    AUTO_FREE char *path = contents_path(store, digest);
    AUTO_FREE char *sums = sums_path(store, digest);
    struct file_total beside = {0};
    bool ok = file_remove(sums, dry_run, &beside, err) && file_remove(path, dry_run, total, err);
    total->bytes += beside.bytes;
    return ok;
}

/* Whether nothing has written to it, and its bytes can be checked as they are read. */
static bool is_untouched(const struct store *store, const struct digest *digest, uint64_t size) {
    AUTO_FREE char *path = contents_path(store, digest);
    AUTO_FREE char *sums = size > MAX_UNSUMMED_SIZE ? sums_path(store, digest) : NULL;
    struct stat status;
    return stat(path, &status) == 0 && (uint64_t)status.st_size == size &&
           cache_is_marked_sound(&status) && (!sums || sums_are_stored(sums, size));
}

static void save_sums(const struct store *store, const struct digest *digest, const uint8_t *data,
                      size_t size) {
    AUTO_FREE char *path = sums_path(store, digest);
    AUTO_BUFFER struct buffer sums = {0};
    if (size <= MAX_UNSUMMED_SIZE)
        return;
    sums_append(&sums, data, size);
    sums_save(path, &sums);
}

static bool explain(const struct host_part *part, const char *state, struct error *err) {
    error_wrap(err, "the stored copy of %s is %s", part->node->path, state);
    return error_hint(err, "a run that reads the same file stores it again, as does importing");
}

static bool map_verified(struct mapped_file *out, const struct store *store,
                         const struct host_part *part, struct error *err) {
    AUTO_FREE char *path = contents_path(store, &part->digest);
    struct digest actual;
    if (!file_map(out, path, err))
        return explain(part, err->code == ENOENT ? "missing" : "unreadable", err);
    if (!patch_hash(out, &(struct progress){0}, &actual, NULL, err))
        return false;
    if (digest_equal(&actual, &part->digest))
        return true;
    utimensat(AT_FDCWD, path, NULL, 0); /* so that it is no longer taken for sound */
    error_set(err, "%s does not match its name", path);
    return explain(part, "damaged", err);
}

bool contents_verify(const struct store *store, const struct host_part *part, struct error *err) {
    CLEANUP(file_unmap) struct mapped_file file = {0};
    return map_verified(&file, store, part, err);
}

static bool verify_and_sum(const struct store *store, const struct host_part *part,
                           struct error *err) {
    AUTO_FREE char *path = contents_path(store, &part->digest);
    CLEANUP(file_unmap) struct mapped_file file = {0};
    if (!map_verified(&file, store, part, err))
        return false;
    save_sums(store, &part->digest, file.data, file.size);
    cache_mark_sound(path);
    return true;
}

bool contents_check(const struct store *store, const struct host_part *part, struct error *err) {
    return is_untouched(store, &part->digest, host_part_range(part->node, part->index).size) ||
           verify_and_sum(store, part, err);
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

static bool write_copy(const struct store *store, const struct digest *digest, const void *data,
                       size_t size, bool durable, struct error *err) {
    AUTO_FREE char *path = contents_path(store, digest);
    AUTO_PENDING struct pending_file file = {0};
    if (!store_begin(store, &file, err) || !file_write_fd(file.fd, path, data, size, err))
        return false;
    cache_mark_sound(file.temporary_path);
    /* The disk works while the guest does, which leaves contents_sync() little to wait for. */
    sync_file_range(file.fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    if (!pending_file_commit(&file, path, durable, err))
        return false;
    save_sums(store, digest, data, size);
    return true;
}

/* A run may read more files than we could keep open or mapped. */
static bool read_at(const char *path, uint64_t offset, void *data, size_t size, struct error *err) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    ssize_t got = fd < 0 ? -1 : pread(fd, data, size, (off_t)offset);
    if (got < 0)
        return error_errno(err, "cannot read %s", path);
    return got == (ssize_t)size || error_set(err, "%s is too short", path);
}

bool contents_read_unchecked(const struct store *store, const struct host_part *part,
                             uint64_t offset, void *data, size_t size, struct error *err) {
    AUTO_FREE char *path = contents_path(store, &part->digest);
    return read_at(path, offset, data, size, err) || explain(part, "unreadable", err);
}

/* `range` is the whole of a small part, or whole blocks of a larger one. */
static bool is_right(const struct store *store, const struct host_part *part,
                     struct host_range range, const uint8_t *data) {
    if (host_part_range(part->node, part->index).size <= MAX_UNSUMMED_SIZE) {
        struct digest actual = digest_of(data, range.size);
        return digest_equal(&actual, &part->digest);
    }
    AUTO_FREE char *path = sums_path(store, &part->digest);
    AUTO_FREE uint8_t *sums = memory_new(sums_size_for(range.size), 1);
    struct error err;
    if (read_at(path, sums_size_for(range.offset), sums, sums_size_for(range.size), &err))
        return sums_match(sums, data, range.size);
    /* The home took no sums, so the part was compared whole when this command first used it. */
    return err.code == ENOENT || err.code == EACCES;
}

static bool read_checked(const struct store *store, const struct host_part *part, uint64_t offset,
                         uint8_t *data, size_t size) {
    uint64_t whole = host_part_range(part->node, part->index).size;
    uint64_t unit = whole <= MAX_UNSUMMED_SIZE ? MAX_UNSUMMED_SIZE : SUMS_BLOCK_SIZE;
    uint64_t start = offset / unit * unit;
    uint64_t end = (offset + size + unit - 1) / unit * unit;
    struct host_range range = {start, (end < whole ? end : whole) - start};
    AUTO_FREE uint8_t *wider = range.size > size ? memory_resize(NULL, range.size, 1) : NULL;
    struct error ignored;
    if (!contents_read_unchecked(store, part, start, wider ?: data, range.size, &ignored) ||
        !is_right(store, part, range, wider ?: data))
        return false;
    if (wider)
        memcpy(data, wider + (offset - start), size);
    return true;
}

/* Only for a file that this command has found on the host: an inventory may name anything. */
static bool copy_again(const struct store *store, const struct host_part *part) {
    struct host_range range = host_part_range(part->node, part->index);
    if (part->node->is_recorded)
        return false;
    AUTO_FREE uint8_t *data = memory_new(range.size + 1, 1);
    struct error ignored;
    if (!read_at(part->node->path, range.offset, data, range.size, &ignored))
        return false;
    struct digest actual = digest_of(data, range.size);
    return digest_equal(&actual, &part->digest) &&
           write_copy(store, &actual, data, range.size, true, &ignored);
}

bool contents_read(const struct store *store, const struct host_part *part, uint64_t offset,
                   void *data, size_t size, struct error *err) {
    return read_checked(store, part, offset, data, size) ||
           ((verify_and_sum(store, part, err) || copy_again(store, part)) &&
            contents_read_unchecked(store, part, offset, data, size, err));
}

bool contents_writer_open(struct contents_writer *out, const struct store *store,
                          struct error *err) {
    AUTO_FREE char *folder = contents_directory(store);
    store_claim(store, CLAIM_CONTENTS, NULL);
    if (!file_make_directories(folder, err))
        return false;
    AUTO_FREE char *path = memory_format("%s/" STAMPS, folder);
    *out = (struct contents_writer){
        store, .stamps = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)};
    return true;
}

void contents_writer_close(struct contents_writer *writer) {
    if (writer->store)
        file_close_at(&writer->stamps);
    buffer_free(&writer->unsynced);
    *writer = (struct contents_writer){0};
}

static bool holds(const char *path, const void *data, size_t size) {
    CLEANUP(file_unmap) struct mapped_file stored = {0};
    struct error ignored;
    return file_map(&stored, path, &ignored) && stored.size == size &&
           (size == 0 || memcmp(stored.data, data, size) == 0);
}

bool contents_put(struct contents_writer *writer, const void *data, size_t size,
                  struct digest *digest, struct error *err) {
    *digest = digest_of(data, size);
    AUTO_FREE char *path = contents_path(writer->store, digest);
    if (!holds(path, data, size)) {
        if (!write_copy(writer->store, digest, data, size, false, err))
            return false;
        buffer_append(&writer->unsynced, digest, sizeof *digest);
    } else if (!is_untouched(writer->store, digest, size)) {
        save_sums(writer->store, digest, data, size);
        cache_mark_sound(path);
    }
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
    struct slot slot = {hash_number(hash_number(version->device, version->inode), range.offset),
                        .digest = *digest};
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_u64(&hasher, geteuid()); /* another user may be refused what this one has read */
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
    return is_untouched(writer->store, digest, range.size);
}

void contents_remember(const struct contents_writer *writer, const struct file_version *version,
                       struct host_range range, const struct digest *digest) {
    struct slot slot = make_slot(version, range, digest);
    struct slot old;
    /* If this fails, the file is merely read again. */
    ssize_t wrote UNUSED =
        pwrite(writer->stamps, &slot, sizeof slot, find_slot(writer, slot.place, &old));
}
