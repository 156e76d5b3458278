#include "input/cache/patch.h"

#include "input/cache/sums.h"
#include "input/erofs/format.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PATCH_VERSION = 1,
    MAX_EXTENTS = 4096, /* each takes a mapping */
    HASH_CHUNK_SIZE = 4 << 20,
};

enum source { FROM_PATCH, FROM_BASE, SOURCES };

struct extent {
    uint32_t source, first_block, blocks;
};

struct trailer {
    struct digest base;
    uint32_t extent_count, version;
};

struct placement {
    struct file_version version;
    uint64_t checksum, first_block;
};

void patch_free(struct patch *patch) {
    buffer_free(&patch->placements);
    buffer_free(&patch->base_sums);
    buffer_free(&patch->extents);
    *patch = (struct patch){0};
}

static int compare_placements(const void *left, const void *right) {
    return memcmp(left, right, sizeof(struct file_version));
}

void patch_place(struct patch *patch, const struct content *content, uint32_t first_block) {
    if (!patch->has_base && content->path && content->size)
        buffer_append(&patch->placements,
                      &(struct placement){content->version, content->checksum, first_block},
                      sizeof(struct placement));
}

static void add_extent(struct patch *patch, struct extent extent) {
    size_t count = BUFFER_COUNT(&patch->extents, extent);
    struct extent *last = count ? (struct extent *)patch->extents.data + count - 1 : NULL;
    if (last && last->source == extent.source &&
        last->first_block + last->blocks == extent.first_block)
        last->blocks += extent.blocks;
    else if (extent.blocks)
        buffer_append(&patch->extents, &extent, sizeof extent);
}

static void add_own(struct patch *patch, uint32_t own_blocks) {
    add_extent(patch,
               (struct extent){FROM_PATCH, patch->own_blocks, own_blocks - patch->own_blocks});
    patch->own_blocks = own_blocks;
}

bool patch_borrow(struct patch *patch, const struct content *content, uint32_t own_blocks) {
    if (!patch->has_base || !content->path ||
        BUFFER_COUNT(&patch->extents, struct extent) + 3 > MAX_EXTENTS)
        return false;
    const struct placement *found =
        bsearch(&content->version, patch->placements.data, BUFFER_COUNT(&patch->placements, *found),
                sizeof *found, compare_placements);
    if (!found || found->checksum != content->checksum)
        return false;
    uint32_t blocks =
        (uint32_t)(erofs_round_up(content->size, EROFS_BLOCK_SIZE) / EROFS_BLOCK_SIZE);
    add_own(patch, own_blocks);
    add_extent(patch, (struct extent){FROM_BASE, (uint32_t)found->first_block, blocks});
    patch->borrowed_blocks += blocks;
    return true;
}

bool patch_finish(struct patch *patch, int fd, uint32_t own_blocks, struct error *err) {
    add_own(patch, own_blocks);
    if (!patch->has_base) {
        if (patch->placements.size)
            qsort(patch->placements.data, BUFFER_COUNT(&patch->placements, struct placement),
                  sizeof(struct placement), compare_placements);
        return true;
    }
    struct trailer trailer = {patch->base, (uint32_t)(BUFFER_COUNT(&patch->extents, struct extent)),
                              PATCH_VERSION};
    return file_write_fd(fd, "the image", patch->extents.data, patch->extents.size, err) &&
           file_write_fd(fd, "the image", &trailer, sizeof trailer, err);
}

bool patch_is_path(const char *path) {
    const char *suffix = strrchr(path, '.');
    return suffix && strcmp(suffix, PATCH_SUFFIX) == 0;
}

struct reader {
    int fds[SOURCES];
    struct trailer trailer;
    struct extent extents[MAX_EXTENTS];
    uint64_t size; /* of the image */
};

#define AUTO_READER(name) CLEANUP(reader_close) struct reader name = {.fds = {-1, -1}}

static void reader_close(struct reader *reader) {
    for (int i = 0; i < SOURCES; i++)
        file_close_at(&reader->fds[i]);
}

static bool damaged(const char *path, struct error *err) {
    return error_set(err, "the root's image %s is damaged, or is from a later release", path);
}

static bool read_extents(struct reader *reader, const char *path, struct error *err) {
    struct trailer *trailer = &reader->trailer;
    int fd = reader->fds[FROM_PATCH] = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, "cannot open %s", path);
    off_t end = lseek(fd, 0, SEEK_END) - (off_t)sizeof *trailer;
    if (pread(fd, trailer, sizeof *trailer, end) != sizeof *trailer ||
        trailer->version != PATCH_VERSION || trailer->extent_count > MAX_EXTENTS)
        return damaged(path, err);
    ssize_t size = (ssize_t)(trailer->extent_count * sizeof(struct extent));
    return pread(fd, reader->extents, (size_t)size, end - size) == size || damaged(path, err);
}

static bool reader_open(struct reader *reader, const char *path, struct error *err) {
    if (!read_extents(reader, path, err))
        return false;
    char hex[DIGEST_HEX_SIZE];
    AUTO_FREE char *copy = memory_copy_string(path);
    AUTO_FREE char *base = memory_format("%s/%s" WHOLE_SUFFIX, dirname(copy),
                                         digest_to_hex(&reader->trailer.base, hex));
    reader->fds[FROM_BASE] = open(base, O_RDONLY | O_CLOEXEC);
    if (reader->fds[FROM_BASE] < 0)
        return error_errno(err, "cannot open %s, which %s builds on", base, path);
    for (size_t i = 0; i < reader->trailer.extent_count; i++) {
        const struct extent *extent = &reader->extents[i];
        off_t end = ((off_t)extent->first_block + extent->blocks) * EROFS_BLOCK_SIZE;
        if (extent->source >= SOURCES || end > lseek(reader->fds[extent->source], 0, SEEK_END))
            return damaged(path, err);
        reader->size += (uint64_t)extent->blocks * EROFS_BLOCK_SIZE;
    }
    return true;
}

bool patch_read_base(const char *path, struct digest *base, struct error *err) {
    AUTO_READER(reader);
    if (!read_extents(&reader, path, err))
        return false;
    *base = reader.trailer.base;
    return true;
}

bool patch_map(struct mapped_file *out, const char *path, struct error *err) {
    AUTO_READER(reader);
    if (!reader_open(&reader, path, err))
        return false;
    uint8_t *at = mmap(NULL, reader.size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (at == MAP_FAILED)
        return error_errno(err, "cannot map %s", path);
    *out = (struct mapped_file){at, reader.size};
    for (size_t i = 0; i < reader.trailer.extent_count; i++) {
        const struct extent *extent = &reader.extents[i];
        size_t size = (size_t)extent->blocks * EROFS_BLOCK_SIZE;
        if (mmap(at, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, reader.fds[extent->source],
                 (off_t)extent->first_block * EROFS_BLOCK_SIZE) == MAP_FAILED) {
            error_errno(err, "cannot map %s", path);
            file_unmap(out);
            return false;
        }
        at += size;
    }
    return true;
}

static bool damaged_base(struct error *err) {
    error_set(err, "the stored image that it builds on is damaged");
    err->code = EAGAIN;
    return false;
}

/* Adds the sums of the next bytes, unless they are known, and then they must match. */
static bool sum_chunk(struct buffer *sums, const struct mapped_file *image, size_t at, size_t size,
                      struct error *err) {
    if (sums->size > sums_size_for(at))
        return sums_match(sums->data + sums_size_for(at), image->data + at, size) ||
               damaged_base(err);
    sums_append(sums, image->data + at, size);
    return true;
}

/* The first `shared` bytes are a superblock and the base's blocks after it. */
static bool hash_image(const struct mapped_file *image, struct milestones *known, uint64_t shared,
                       struct progress *progress, struct digest *out, struct buffer *sums,
                       struct error *err) {
    struct digest superblock = digest_of(image->data, shared ? EROFS_BLOCK_SIZE : 0);
    if (!known->count || !digest_equal(&superblock, &known->superblock))
        *known = (struct milestones){
            .superblock = superblock,
            .spacing = erofs_round_up(image->size / PATCH_MILESTONES + 1, HASH_CHUNK_SIZE)};
    uint64_t skipped =
        shared / known->spacing < known->count ? shared / known->spacing : known->count;
    struct hasher hasher;
    if (skipped)
        hasher = known->reached[skipped - 1];
    else
        hasher_init(&hasher);
    for (size_t done = skipped * known->spacing; done < image->size;) {
        size_t size = image->size - done < HASH_CHUNK_SIZE ? image->size - done : HASH_CHUNK_SIZE;
        hasher_add(&hasher, image->data + done, size);
        if (sums && !sum_chunk(sums, image, done, size, err))
            return false;
        madvise((void *)(image->data + done), size, MADV_DONTNEED); /* so as not to stay resident */
        done += size;
        if (done <= shared && known->count < PATCH_MILESTONES &&
            done == (known->count + 1) * known->spacing)
            known->reached[known->count++] = hasher;
        if (!progress_add(progress, size, err))
            return false;
    }
    *out = hasher_finish(&hasher);
    return true;
}

bool patch_hash(const struct mapped_file *file, struct progress *progress, struct digest *out,
                struct buffer *sums, struct error *err) {
    return hash_image(file, &(struct milestones){0}, 0, progress, out, sums, err);
}

/* Reads only the patch's own blocks. */
static bool sum_extents(const struct patch *patch, const struct mapped_file *image,
                        struct buffer *sums, struct error *err) {
    static_assert((int)SUMS_BLOCK_SIZE == (int)EROFS_BLOCK_SIZE, "extents count the same blocks");
    const struct extent *extents = (const struct extent *)patch->extents.data;
    const uint8_t *at = image->data;
    for (size_t i = 0; i < BUFFER_COUNT(&patch->extents, *extents); i++) {
        size_t first = extents[i].first_block;
        size_t blocks = extents[i].blocks;
        if (extents[i].source == FROM_PATCH)
            sums_append(sums, at, blocks * EROFS_BLOCK_SIZE);
        else if ((first + blocks) * SUM_SIZE <= patch->base_sums.size)
            buffer_append(sums, patch->base_sums.data + first * SUM_SIZE, blocks * SUM_SIZE);
        else
            return damaged_base(err);
        at += blocks * EROFS_BLOCK_SIZE;
    }
    return true;
}

bool patch_hash_new(struct patch *patch, const char *path, struct progress *progress,
                    struct digest *out, struct buffer *sums, struct error *err) {
    CLEANUP(file_unmap) struct mapped_file image = {0};
    if (!(patch->has_base ? patch_map : file_map)(&image, path, err) ||
        (patch->has_base && !sum_extents(patch, &image, sums, err)))
        return false;
    uint64_t shared = patch->has_base ? 0 : image.size;
    const struct extent *extents = (const struct extent *)patch->extents.data;
    if (patch->has_base && patch->extents.size >= 2 * sizeof *extents && extents[0].blocks == 1 &&
        extents[1].source == FROM_BASE && extents[1].first_block == 1)
        shared = (1 + (uint64_t)extents[1].blocks) * EROFS_BLOCK_SIZE;
    return hash_image(&image, &patch->milestones, shared, progress, out, sums, err);
}
