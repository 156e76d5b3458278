#include "input/cache.h"

#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAKE_AGAIN                                                                                 \
    "any run with the same --root or --mount, unchanged, makes it again, as does an import"

enum {
    /* Covers the stamp's format, and everything that decides which image a source gives. */
    CACHE_VERSION = 3,
    /* The modification time of an image that is known to be sound, which any write would change. */
    SOUND_SINCE = 1000000000,
    MAX_SETTINGS_SIZE = 32 << 20,
    /* A base is dropped once a patch has outgrown this share of it. */
    MAX_PATCH_SHARE = 3,
};

/* Followed by the image's settings, if it has any. */
struct stamp {
    uint64_t version, settings_size;
    struct digest image;
    struct digest
        seal; /* over the source's fingerprint and the image's name, size, time and settings */
};

/* What may follow the stamp of a directory, and is followed by the base's placements. */
struct base_note {
    struct digest seal; /* over all that follows it */
    struct digest base;
    struct milestones milestones;
};

char *cache_directory(const char *home) {
    return memory_format("%s/images", home);
}

static char *stamp_directory(const char *home) {
    return memory_format("%s/images/stamps", home);
}

static char *path_with(const char *home, const struct digest *digest, const char *suffix) {
    char hex[DIGEST_HEX_SIZE];
    AUTO_FREE char *directory = cache_directory(home);
    return memory_format("%s/%s%s", directory, digest_to_hex(digest, hex), suffix);
}

char *cache_whole_path(const char *home, const struct digest *digest) {
    return path_with(home, digest, WHOLE_SUFFIX);
}

char *cache_image_path(const char *home, const struct digest *digest) {
    AUTO_FREE char *whole = cache_whole_path(home, digest);
    AUTO_FREE char *patch = path_with(home, digest, PATCH_SUFFIX);
    return memory_copy_string(access(whole, F_OK) != 0 && access(patch, F_OK) == 0 ? patch : whole);
}

bool cache_list_images(const char *home, struct digest **names, size_t *count, struct error *err) {
    AUTO_FREE char *directory = cache_directory(home);
    AUTO_FREE struct digest *patches = NULL;
    size_t patch_count = 0;
    if (!store_list_directory(directory, PATCH_SUFFIX, &patches, &patch_count, err) ||
        !store_list_directory(directory, WHOLE_SUFFIX, names, count, err))
        return false;
    *names = memory_resize(*names, *count + patch_count, sizeof **names);
    for (size_t i = 0; i < patch_count; i++)
        (*names)[(*count)++] = patches[i];
    return true;
}

bool root_map(struct mapped_file *out, const char *path, struct error *err) {
    return patch_is_path(path) ? patch_map(out, path, err) : file_map(out, path, err);
}

bool cache_is_marked_sound(const struct stat *status) {
    return status->st_mtime == SOUND_SINCE;
}

/* Whether nothing has written to the image, or to its base, since it was known to be sound. */
static bool is_untouched(const char *home, const char *path) {
    struct stat status;
    struct digest base;
    struct error ignored;
    if (stat(path, &status) != 0 || !cache_is_marked_sound(&status))
        return false;
    if (!patch_is_path(path))
        return true;
    AUTO_FREE char *base_path =
        patch_read_base(path, &base, &ignored) ? cache_whole_path(home, &base) : NULL;
    return base_path && is_untouched(home, base_path);
}

static struct root_image image_named(const char *home, const struct digest *digest) {
    return (struct root_image){.digest = *digest, .path = cache_image_path(home, digest)};
}

void root_image_free(struct root_image *image) {
    free(image->path);
    free(image->settings);
    *image = (struct root_image){0};
}

bool cache_hash_file(const char *path, struct meter *meter, struct digest *out, struct error *err) {
    CLEANUP(file_unmap) struct mapped_file file = {0};
    return root_map(&file, path, err) && patch_hash(&file, meter, out, err);
}

void cache_mark_sound(const char *path) {
    /* If this fails, the image is merely read again. */
    utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {SOUND_SINCE, 0}}, 0);
}

static bool verify(const struct root_image *image, struct meter *meter, struct error *err) {
    struct digest actual;
    if (!cache_hash_file(image->path, meter, &actual, err))
        return false;
    if (digest_equal(&actual, &image->digest)) {
        cache_mark_sound(image->path);
        return true;
    }
    error_set(err, "the root's image %s is damaged: its contents do not match its name",
              image->path);
    return error_hint(err, "delete it; " MAKE_AGAIN);
}

bool root_verify(const struct root_image *image, struct error *err) {
    return verify(image, &(struct meter){0}, err);
}

bool root_find(struct root_image *out, const char *home, const struct digest *digest,
               struct error *err) {
    *out = image_named(home, digest);
    struct stat status;
    if (stat(out->path, &status) != 0) {
        error_errno(err, "cannot open the root's image %s", out->path);
        error_hint(err, MAKE_AGAIN);
    } else if (is_untouched(home, out->path) || root_verify(out, err)) {
        return true;
    }
    root_image_free(out);
    return false;
}

bool cache_begin(struct pending_file *out, const char *home, struct error *err) {
    AUTO_FREE char *directory = cache_directory(home);
    if (!file_make_directories(directory, err))
        return false;
    pending_file_sweep(directory);
    return pending_file_open(out, directory, err);
}

bool cache_commit(struct root_image *out, const char *home, struct pending_file *file,
                  struct patch *patch, struct meter *meter, struct error *err) {
    struct digest digest;
    bool is_patch = patch->has_base;
    if (!patch_hash_new(patch, file->temporary_path, meter, &digest, err))
        return false;
    *out = image_named(home, &digest);
    err->code = 0;
    /* A sound copy stays, so that the stamps of other sources with these files still hold. A whole
     * image is kept even beside a patch, since it may be the next base. */
    if ((is_patch || !patch_is_path(out->path)) && verify(out, meter, err))
        return true;
    if (is_patch && !patch_is_path(out->path))
        unlink(out->path); /* it is damaged, and would hide the patch */
    free(out->path);
    out->path = path_with(home, &digest, is_patch ? PATCH_SUFFIX : WHOLE_SUFFIX);
    cache_mark_sound(file->temporary_path);
    if (err->code != ECANCELED && pending_file_commit(file, out->path, true, err))
        return true;
    root_image_free(out);
    return false;
}

static char *stamp_path(const char *home, const char *source) {
    if (!source)
        return NULL;
    char hex[DIGEST_HEX_SIZE];
    struct digest name = digest_of(source, strlen(source));
    AUTO_FREE char *directory = stamp_directory(home);
    return memory_format("%s/%s", directory, digest_to_hex(&name, hex));
}

static bool make_stamp(struct stamp *out, const struct root_image *image,
                       const struct digest *fingerprint) {
    struct stat status;
    if (stat(image->path, &status) != 0)
        return false;
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add(&hasher, fingerprint, sizeof *fingerprint);
    hasher_add(&hasher, &image->digest, sizeof image->digest);
    hasher_add_u64(&hasher, (uint64_t)status.st_size);
    hasher_add(&hasher, &status.st_mtim, sizeof status.st_mtim);
    const char *settings = image->settings ? image->settings : "";
    hasher_add_string(&hasher, settings);
    *out = (struct stamp){CACHE_VERSION, strlen(settings), image->digest, hasher_finish(&hasher)};
    return true;
}

bool cache_recall(struct root_image *out, const char *home, const char *source,
                  const struct digest *fingerprint) {
    AUTO_FREE char *path = stamp_path(home, source);
    AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    struct stamp stored;
    if (fd < 0 || read(fd, &stored, sizeof stored) != sizeof stored ||
        stored.version != CACHE_VERSION || stored.settings_size > MAX_SETTINGS_SIZE)
        return false;
    *out = image_named(home, &stored.image);
    out->settings = stored.settings_size ? memory_new(stored.settings_size + 1, 1) : NULL;
    struct stamp expected;
    if (read(fd, out->settings, stored.settings_size) >= 0 &&
        make_stamp(&expected, out, fingerprint) && memcmp(&stored, &expected, sizeof stored) == 0 &&
        (!patch_is_path(out->path) || is_untouched(home, out->path)))
        return true;
    root_image_free(out);
    return false;
}

static struct digest seal_of(const struct base_note *note, const struct buffer *placements) {
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add_u64(&hasher, CACHE_VERSION);
    hasher_add(&hasher, &note->base, sizeof note->base);
    hasher_add(&hasher, &note->milestones, sizeof note->milestones);
    hasher_add(&hasher, placements->data, placements->size);
    return hasher_finish(&hasher);
}

void cache_recall_base(struct patch *patch, const char *home, const char *source) {
    AUTO_FREE char *path = stamp_path(home, source);
    AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    struct base_note note;
    struct error ignored;
    if (fd < 0 || lseek(fd, sizeof(struct stamp), SEEK_SET) < 0 ||
        read(fd, &note, sizeof note) != sizeof note)
        return;
    AUTO_FREE char *base_path = cache_whole_path(home, &note.base);
    bool readable = file_read_fd(fd, path, SIZE_MAX, &patch->placements, &ignored);
    struct digest seal = seal_of(&note, &patch->placements);
    patch->base = note.base;
    patch->milestones = note.milestones;
    patch->has_base = readable && digest_equal(&seal, &note.seal) && is_untouched(home, base_path);
    if (!patch->has_base)
        patch_free(patch);
}

static bool write_base_note(int fd, const struct root_image *image, const struct patch *patch,
                            struct error *err) {
    bool worthwhile = patch->has_base
                          ? patch->own_blocks <= patch->borrowed_blocks / MAX_PATCH_SHARE
                          : patch->own_blocks >= PATCH_MIN_BASE_BLOCKS;
    if (!worthwhile || !patch->placements.size)
        return true;
    struct base_note note = {.base = patch->has_base ? patch->base : image->digest,
                             .milestones = patch->milestones};
    note.seal = seal_of(&note, &patch->placements);
    return file_write_fd(fd, "a stamp", &note, sizeof note, err) &&
           file_write_fd(fd, "a stamp", patch->placements.data, patch->placements.size, err);
}

void cache_remember(const struct root_image *image, const char *home, const char *source,
                    const struct digest *fingerprint, const struct patch *patch) {
    AUTO_FREE char *directory = stamp_directory(home);
    AUTO_FREE char *path = stamp_path(home, source);
    AUTO_PENDING struct pending_file file = {0};
    struct stamp stamp;
    /* A stamp that is missing, or torn by a crash, only means that the source is read again. */
    struct error ignored;
    if (path && make_stamp(&stamp, image, fingerprint) &&
        file_make_directories(directory, &ignored) &&
        pending_file_open(&file, directory, &ignored) &&
        file_write_fd(file.fd, path, &stamp, sizeof stamp, &ignored) &&
        file_write_fd(file.fd, path, image->settings, stamp.settings_size, &ignored) &&
        write_base_note(file.fd, image, patch, &ignored))
        pending_file_commit(&file, path, false, &ignored);
}

static bool leads_to_image(const char *home, const char *path) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stamp stamp;
    if (fd < 0 || read(fd, &stamp, sizeof stamp) != sizeof stamp || stamp.version != CACHE_VERSION)
        return false;
    AUTO_FREE char *image = cache_image_path(home, &stamp.image);
    return access(image, F_OK) == 0;
}

void cache_collect(const char *home, bool dry_run, struct file_total *leftovers) {
    AUTO_FREE char *images = cache_directory(home);
    AUTO_FREE char *stamps = stamp_directory(home);
    AUTO_FREE struct digest *names = NULL;
    size_t count = 0;
    struct error ignored; /* a stale stamp is harmless */
    pending_file_collect(images, dry_run, leftovers);
    pending_file_collect(stamps, dry_run, leftovers);
    store_list_directory(stamps, "", &names, &count, &ignored);
    for (size_t i = 0; i < count && !dry_run; i++) {
        char hex[DIGEST_HEX_SIZE];
        AUTO_FREE char *path = memory_format("%s/%s", stamps, digest_to_hex(&names[i], hex));
        if (!leads_to_image(home, path))
            unlink(path);
    }
}
