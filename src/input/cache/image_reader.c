#include "input/cache/image_reader.h"

#include "input/cache/cache.h"
#include "input/cache/sums.h"
#include "store/remake.h"

void image_reader_close(struct image_reader *reader) {
    file_unmap(&reader->image);
    file_unmap(&reader->stored_sums);
    buffer_free(&reader->made_sums);
}

/* The sums also vouch for the size, but only to the block. */
static bool map_with_sums(struct image_reader *reader, const struct root_image *image) {
    AUTO_FREE char *path = cache_sums_path(image->path);
    struct error ignored;
    return root_map(&reader->image, image->path, &ignored) &&
           file_map(&reader->stored_sums, path, &ignored) &&
           reader->image.size % SUMS_BLOCK_SIZE == 0 &&
           reader->stored_sums.size == sums_size_for(reader->image.size);
}

static bool map(struct image_reader *reader, bool thoroughly, struct error *err) {
    AUTO_ROOT_IMAGE struct root_image image = {0};
    image_reader_close(reader);
    if (!root_find(&image, store_home(reader->store), &reader->name, err))
        return false;
    if (!thoroughly && map_with_sums(reader, &image))
        return true;
    image_reader_close(reader);
    return cache_verify(&image, &(struct progress){0}, &reader->made_sums, err) &&
           root_map(&reader->image, image.path, err);
}

/* A failure leaves the reader as it was, so that its image stays mapped. */
static bool reopen(struct image_reader *reader, bool thoroughly, struct error *err) {
    AUTO_IMAGE_READER struct image_reader fresh = {reader->store, .name = reader->name};
    if (!map(&fresh, thoroughly, err) &&
        !(remake_try(reader->store, &reader->name) && map(&fresh, false, err)))
        return false;
    struct image_reader old = *reader;
    *reader = fresh;
    fresh = old;
    return true;
}

bool image_reader_open(struct image_reader *out, const struct store *store,
                       const struct digest *name, struct error *err) {
    *out = (struct image_reader){store, .name = *name};
    return reopen(out, false, err);
}

static bool matches(const struct image_reader *reader, uint64_t offset, uint64_t size) {
    const struct mapped_file *image = &reader->image;
    if (offset >= image->size)
        return true;
    const uint8_t *sums = reader->stored_sums.data ?: reader->made_sums.data;
    uint64_t start = offset - offset % SUMS_BLOCK_SIZE;
    uint64_t end = sums_size_for(offset + size) / SUM_SIZE * SUMS_BLOCK_SIZE;
    return sums_match(sums + sums_size_for(start), image->data + start,
                      (end < image->size ? end : image->size) - start);
}

/* Another thread or command may have mended the image already. */
bool image_reader_check(struct image_reader *reader, uint64_t offset, uint64_t size,
                        struct error *err) {
    for (int attempt = 0; !matches(reader, offset, size); attempt++) {
        AUTO_FREE char *path = cache_image_path(store_home(reader->store), &reader->name);
        if (attempt == 2)
            return error_set(err, "the image %s is damaged: it differs each time it is read", path);
        if (!reopen(reader, attempt == 1, err))
            return false;
    }
    return true;
}
