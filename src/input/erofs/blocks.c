#include "input/erofs/blocks.h"

#include "base/file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { FLUSH_SIZE = 1 << 20 };

static uint32_t own_blocks(const struct blocks *blocks) {
    /* The tree's limits keep this within 32 bits. */
    return (uint32_t)((blocks->written + blocks->pending.size) / EROFS_BLOCK_SIZE);
}

uint32_t blocks_next(const struct blocks *blocks) {
    return own_blocks(blocks) + blocks->patch->borrowed_blocks;
}

static bool flush(struct blocks *blocks, struct error *err) {
    size_t size = blocks->pending.size;
    if (!file_write_fd(blocks->fd, "the image", blocks->pending.data, size, err))
        return false;
    /* The disk then works while we read and hash, and the final fsync has little left to do. */
    sync_file_range(blocks->fd, (off_t)blocks->written, (off_t)size, SYNC_FILE_RANGE_WRITE);
    blocks->written += size;
    buffer_truncate(&blocks->pending, 0);
    return true;
}

bool blocks_skip_to(struct blocks *blocks, uint32_t block, struct error *err) {
    if (!flush(blocks, err))
        return false;
    blocks->written += (uint64_t)(block - blocks_next(blocks)) * EROFS_BLOCK_SIZE;
    return lseek(blocks->fd, (off_t)blocks->written, SEEK_SET) >= 0 ||
           error_errno(err, "cannot write the image");
}

bool blocks_finish(struct blocks *blocks, struct error *err) {
    return flush(blocks, err) && patch_finish(blocks->patch, blocks->fd, own_blocks(blocks), err);
}

static bool end_block(struct blocks *blocks, struct error *err) {
    buffer_pad(&blocks->pending, erofs_round_up(blocks->pending.size, EROFS_BLOCK_SIZE));
    return blocks->pending.size < FLUSH_SIZE || flush(blocks, err);
}

bool blocks_append(struct blocks *blocks, const void *data, size_t size, struct error *err) {
    buffer_append(&blocks->pending, data, size);
    return end_block(blocks, err);
}

static bool is_zeros(const uint8_t *data, size_t size) {
    return data[0] == 0 && memcmp(data, data + 1, size - 1) == 0;
}

/* Holes are found by their bytes, so that the image is the same whether or not the source kept
 * them. A short last chunk always stays, which spares small files a map. */
static bool append_chunk(struct blocks *blocks, const struct content_reader *reader,
                         uint64_t offset, uint64_t *known_zeros, uint32_t *block,
                         struct error *err) {
    uint64_t left = reader->content->size - offset;
    size_t size = left < EROFS_CHUNK_SIZE ? left : EROFS_CHUNK_SIZE;
    bool may_be_hole = size == EROFS_CHUNK_SIZE;
    *block = EROFS_HOLE;
    if (may_be_hole && offset + size <= *known_zeros)
        return true;

    uint32_t next = blocks_next(blocks);
    size_t before = blocks->pending.size;
    uint8_t *data = buffer_extend(&blocks->pending, size);
    if (!content_read(reader, offset, data, size, err) ||
        !progress_add(blocks->progress, size, err))
        return false;
    if (may_be_hole && is_zeros(data, size)) {
        buffer_truncate(&blocks->pending, before);
        *known_zeros = content_skip_holes(reader, offset + size);
        return true;
    }
    *block = next;
    return end_block(blocks, err);
}

bool blocks_append_file(struct blocks *blocks, const struct content *content, int spool,
                        struct buffer *map, struct error *err) {
    /* An empty file need not be readable: lock files often are not. */
    if (content->size == 0 || patch_borrow(blocks->patch, content, own_blocks(blocks)))
        return true;
    uint32_t first_block = blocks_next(blocks);
    AUTO_CONTENT_READER struct content_reader reader = {0};
    if (!content_open(&reader, content, spool, err))
        return false;
    uint64_t known_zeros = 0;
    bool has_holes = false;
    for (uint64_t offset = 0; offset < content->size; offset += EROFS_CHUNK_SIZE) {
        uint32_t block = 0;
        if (!append_chunk(blocks, &reader, offset, &known_zeros, &block, err))
            return false;
        buffer_append(map, &block, sizeof block);
        has_holes |= block == EROFS_HOLE;
    }
    if (!has_holes) {
        buffer_free(map);
        patch_place(blocks->patch, content, first_block);
    }
    return content_confirm(&reader, err);
}
