#include "input/cache/cache.h"

#include "input/cache/sums.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAKE_AGAIN                                                                                 \
    "any run with the same --root or --mount, unchanged, makes it again, as does an import"

/* The modification time of an image that is known to be sound, which any write would change. */
enum { SOUND_SINCE = 1000000000 };

char *cache_directory(const char *home) {
    return memory_format("%s/images", home);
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

char *cache_sums_path(const char *image_path) {
    const char *name = basename(image_path);
    return memory_format("%.*s" CACHE_STAMPS "/%.*s" SUMS_SUFFIX, (int)(name - image_path),
                         image_path, DIGEST_HEX_SIZE - 1, name);
}

bool cache_list_images(const char *home, struct digest **names, size_t *count, struct error *err) {
    AUTO_FREE char *directory = cache_directory(home);
    AUTO_FREE struct digest *patches = NULL;
    size_t patch_count = 0;
    if (!store_list_directory(directory, PATCH_SUFFIX, &patches, &patch_count, err) ||
        !store_list_directory(directory, WHOLE_SUFFIX, names, count, err))
        return false;
    *names = memory_resize(*names, *count + patch_count, sizeof **names);
    for (size_t i = 0; i < patch_count; i++) {
        AUTO_FREE char *path = cache_image_path(home, &patches[i]);
        if (patch_is_path(path))
            (*names)[(*count)++] = patches[i];
    }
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

bool cache_hash_file(const char *path, struct progress *progress, struct digest *out,
                     struct error *err) {
    CLEANUP(file_unmap) struct mapped_file file = {0};
    return root_map(&file, path, err) && patch_hash(&file, progress, out, NULL, err);
}

void cache_mark_sound(const char *path) {
    /* If this fails, the image is merely read again. */
    utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {SOUND_SINCE, 0}}, 0);
}

static void forget_sums(const char *path) {
    AUTO_FREE char *sums = cache_sums_path(path);
    unlink(sums);
}

void cache_distrust(const char *path) {
    struct digest base;
    struct error ignored;
    char hex[DIGEST_HEX_SIZE];
    forget_sums(path);
    if (!patch_is_path(path) || !patch_read_base(path, &base, &ignored))
        return;
    AUTO_FREE char *base_path = memory_format("%.*s%s" WHOLE_SUFFIX, (int)(basename(path) - path),
                                              path, digest_to_hex(&base, hex));
    forget_sums(base_path);
}

bool cache_verify(const struct root_image *image, struct progress *progress, struct buffer *sums,
                  struct error *err) {
    CLEANUP(file_unmap) struct mapped_file file = {0};
    AUTO_FREE char *sums_path = cache_sums_path(image->path);
    struct digest actual;
    if (!root_map(&file, image->path, err)) {
        cache_distrust(image->path);
        return error_hint(err, MAKE_AGAIN);
    }
    if (!patch_hash(&file, progress, &actual, sums, err))
        return false;
    if (digest_equal(&actual, &image->digest)) {
        cache_mark_sound(image->path);
        sums_save(sums_path, sums);
        return true;
    }
    cache_distrust(image->path);
    error_set(err, "the root's image %s is damaged: its contents do not match its name",
              image->path);
    return error_hint(err, MAKE_AGAIN);
}

static bool verify(const struct root_image *image, struct progress *progress, struct error *err) {
    AUTO_BUFFER struct buffer sums = {0};
    return cache_verify(image, progress, &sums, err);
}

// NOLINTNEXTLINE(misc-no-recursion): a base is never a patch
bool cache_is_usable(const char *home, const struct digest *digest) {
    AUTO_ROOT_IMAGE struct root_image image = image_named(home, digest);
    AUTO_FREE char *sums = cache_sums_path(image.path);
    struct digest base;
    struct error ignored;
    if (patch_is_path(image.path)) {
        AUTO_FREE char *base_path =
            patch_read_base(image.path, &base, &ignored) ? cache_whole_path(home, &base) : NULL;
        if (!base_path || access(base_path, F_OK) != 0 || !cache_is_usable(home, &base))
            return false;
    }
    return (is_untouched(home, image.path) && access(sums, R_OK) == 0) ||
           root_verify(&image, &ignored);
}

bool root_verify(const struct root_image *image, struct error *err) {
    return verify(image, &(struct progress){0}, err);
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

/* Other patches may build on a whole image, so a damaged one is mended and not passed over. */
static bool commit_whole_copy(const char *home, const char *patch_path, const char *path,
                              struct error *err) {
    CLEANUP(file_unmap) struct mapped_file image = {0};
    AUTO_PENDING struct pending_file file = {0};
    if (!patch_map(&image, patch_path, err) || !cache_begin(&file, home, err) ||
        !file_write_fd(file.fd, path, image.data, image.size, err))
        return false;
    cache_mark_sound(file.temporary_path);
    return pending_file_commit(&file, path, true, err);
}

static bool commit(struct root_image *image, const char *home, struct pending_file *file,
                   bool is_patch, struct error *err) {
    if (is_patch && !patch_is_path(image->path) && access(image->path, F_OK) == 0)
        return commit_whole_copy(home, file->temporary_path, image->path, err);
    free(image->path);
    image->path = path_with(home, &image->digest, is_patch ? PATCH_SUFFIX : WHOLE_SUFFIX);
    cache_mark_sound(file->temporary_path);
    return pending_file_commit(file, image->path, true, err);
}

bool cache_commit(struct root_image *out, const char *home, struct pending_file *file,
                  struct patch *patch, struct progress *progress, struct error *err) {
    AUTO_BUFFER struct buffer sums = {0};
    struct digest digest;
    bool is_patch = patch->has_base;
    if (!patch_hash_new(patch, file->temporary_path, progress, &digest, &sums, err)) {
        AUTO_FREE char *base = cache_whole_path(home, &patch->base);
        if (err->code == EAGAIN)
            cache_distrust(base);
        return false;
    }
    *out = image_named(home, &digest);
    err->code = 0;
    /* A sound copy stays, so that the stamps of other sources with these files still hold. A whole
     * image is kept even beside a patch, since it may be the next base. */
    if ((is_patch || !patch_is_path(out->path)) && verify(out, progress, err))
        return true;
    if (err->code == ECANCELED || !commit(out, home, file, is_patch, err)) {
        root_image_free(out);
        return false;
    }
    AUTO_FREE char *sums_path = cache_sums_path(out->path);
    sums_save(sums_path, &sums);
    return true;
}

bool cache_remove(const char *home, const struct digest *digest, bool dry_run,
                  struct file_total *total, struct error *err) {
    AUTO_FREE char *whole = cache_whole_path(home, digest);
    AUTO_FREE char *patch = path_with(home, digest, PATCH_SUFFIX);
    AUTO_FREE char *sums = cache_sums_path(whole);
    struct file_total beside = {0};
    bool ok = file_remove(patch, dry_run, total, err) && file_remove(whole, dry_run, total, err) &&
              file_remove(sums, dry_run, &beside, err);
    total->bytes += beside.bytes;
    return ok;
}
