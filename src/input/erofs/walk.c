#include "input/erofs/walk.h"

#include "base/text.h"
#include "base/u64_map.h"
#include "input/erofs/format.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum {
    LAYOUT_MASK = 7 << 1,
    CHUNK_BITS_MASK = 0x1f,
    CHUNK_HAS_INDEXES = 0x20, /* each entry of the map has four more bytes before its block */
};

struct walk {
    const struct mapped_file *image;
    struct erofs_superblock super;
    struct string_list paths; /* of the directories that have been found */
    struct buffer numbers;    /* their inodes', as uint64_t */
    struct u64_map seen;
    erofs_visitor *visit;
    void *context;
};

static void walk_free(struct walk *walk) {
    string_list_free(&walk->paths);
    buffer_free(&walk->numbers);
    u64_map_free(&walk->seen);
}

static bool copy_out(const struct mapped_file *image, uint64_t offset, void *data, size_t size) {
    if (offset > image->size || size > image->size - offset)
        return false;
    memcpy(data, image->data + offset, size);
    return true;
}

static bool load(struct erofs_file *out, const struct walk *walk, uint64_t number) {
    uint64_t place =
        ((uint64_t)walk->super.metadata_block << walk->super.block_bits) + number * EROFS_SLOT_SIZE;
    struct erofs_inode inode = {0};
    if (!copy_out(walk->image, place, &inode, EROFS_SLOT_SIZE))
        return false;
    bool is_extended = inode.format & EROFS_FORMAT_EXTENDED;
    uint64_t attributes = inode.xattr_words ? EROFS_XATTR_HEADER_SIZE +
                                                  (inode.xattr_words - 1ULL) * EROFS_XATTR_ALIGNMENT
                                            : 0;
    *out = (struct erofs_file){
        .size = is_extended ? inode.size : (uint32_t)inode.size,
        .image = walk->image,
        .after_inode = place + (is_extended ? sizeof inode : EROFS_SLOT_SIZE) + attributes,
        .start = inode.first_block,
        .mode = inode.mode,
        .layout = inode.format & LAYOUT_MASK,
        .block_bits = walk->super.block_bits,
    };
    return true;
}

/* The range is within one block. */
static bool read_in_block(const struct erofs_file *file, uint64_t offset, void *data, size_t size) {
    unsigned bits = file->block_bits;
    if (file->layout == EROFS_LAYOUT_TAIL && offset >> bits == (file->size - 1) >> bits)
        return copy_out(file->image, file->after_inode + offset % (1U << bits), data, size);
    if (file->layout == EROFS_LAYOUT_TAIL || file->layout == EROFS_LAYOUT_BLOCKS)
        return copy_out(file->image, ((uint64_t)file->start << bits) + offset, data, size);
    unsigned chunk_bits = bits + (file->start & CHUNK_BITS_MASK);
    uint32_t block = 0;
    uint64_t entry_size = file->start & CHUNK_HAS_INDEXES ? 2 * sizeof block : sizeof block;
    uint64_t entry =
        erofs_round_up(file->after_inode, entry_size) + (offset >> chunk_bits) * entry_size;
    if (file->layout != EROFS_LAYOUT_CHUNKED ||
        !copy_out(file->image, entry + entry_size - sizeof block, &block, sizeof block))
        return false;
    memset(data, 0, size);
    return block == EROFS_HOLE ||
           copy_out(file->image, ((uint64_t)block << bits) + offset % (1ULL << chunk_bits), data,
                    size);
}

bool erofs_read(const struct erofs_file *file, uint64_t offset, void *data, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        size_t block_size = (size_t)1 << file->block_bits;
        part = block_size - (offset + done) % block_size;
        part = part < size - done ? part : size - done;
        if (!read_in_block(file, offset + done, (uint8_t *)data + done, part))
            return false;
    }
    return true;
}

static bool damaged(const char *path, struct error *err) {
    return error_set(err, "the erofs image is damaged at %s/", path);
}

static void add_directory(struct walk *walk, const char *path, uint64_t number) {
    if ((*u64_map_at(&walk->seen, number))++ > 0)
        return;
    string_list_add(&walk->paths, path);
    buffer_append(&walk->numbers, &number, sizeof number);
}

static bool walk_block(struct walk *walk, const char *directory, const uint8_t *block, size_t size,
                       struct error *err) {
    const struct erofs_dirent *entries = (const struct erofs_dirent *)block;
    size_t count = size < sizeof *entries ? 0 : entries[0].name_offset / sizeof *entries;
    if (count == 0 || count * sizeof *entries > size)
        return damaged(directory, err);
    for (size_t i = 0; i < count; i++) {
        size_t start = entries[i].name_offset;
        size_t end = i + 1 < count ? entries[i + 1].name_offset : size;
        struct erofs_file file;
        if (start >= end || end > size || !load(&file, walk, entries[i].inode))
            return damaged(directory, err);
        AUTO_FREE char *path =
            memory_format("%s/%.*s", directory, (int)(end - start), (const char *)block + start);
        file.path = path;
        if (S_ISDIR(file.mode))
            add_directory(walk, path, entries[i].inode);
        if (S_ISREG(file.mode) && !walk->visit(walk->context, &file, err))
            return false;
    }
    return true;
}

static bool walk_directory(struct walk *walk, const char *path, uint64_t number,
                           struct error *err) {
    size_t block_size = (size_t)1 << walk->super.block_bits;
    struct erofs_file directory;
    if (!load(&directory, walk, number) || directory.size > walk->image->size ||
        strlen(path) > 16UL * PATH_MAX)
        return damaged(path, err);
    for (uint64_t at = 0; at < directory.size; at += block_size) {
        uint8_t block[EROFS_BLOCK_SIZE];
        size_t size = directory.size - at < block_size ? directory.size - at : block_size;
        if (!erofs_read(&directory, at, block, size))
            return damaged(path, err);
        if (!walk_block(walk, path, block, size, err))
            return false;
    }
    return true;
}

bool erofs_walk(const struct mapped_file *image, erofs_visitor *visit, void *context,
                struct error *err) {
    CLEANUP(walk_free) struct walk walk = {.image = image, .visit = visit, .context = context};
    if (!copy_out(image, EROFS_SUPERBLOCK_OFFSET, &walk.super, sizeof walk.super) ||
        walk.super.magic != EROFS_MAGIC || walk.super.block_bits < EROFS_MIN_BLOCK_BITS ||
        walk.super.block_bits > EROFS_BLOCK_BITS)
        return damaged("", err);
    /* "." and ".." lead to directories that have been seen. */
    add_directory(&walk, "", walk.super.root_inode);
    for (size_t i = 0; i < walk.paths.count; i++)
        if (!walk_directory(&walk, walk.paths.items[i], ((uint64_t *)walk.numbers.data)[i], err))
            return false;
    return true;
}
