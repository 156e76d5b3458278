/* An image is, in order: a block for the superblock; the regular files, oldest first; whatever of
 * directories and links does not fit beside their inodes; the inodes. Otherwise each part goes
 * breadth first, by name.
 *
 * In a large image the superblock's numbers are rounded up, and gaps of zeros make them true. With
 * that and the files' order, a recent change leaves most of the image's start as it was, and so
 * most of the work of hashing it.
 *
 * A run's id covers these bytes, so a change of layout changes the ids of new runs. It must come
 * with a new CACHE_VERSION. */
#include "input/erofs/blocks.h"
#include "input/erofs/directory.h"
#include "input/erofs/erofs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The guest shows these numbers as inode numbers, and readdir skips an entry whose inode is 0. */
enum { FIRST_INODE_NUMBER = 2 };

/* What is decided about a node that the root leads to. */
struct inode_layout {
    const struct node *node;
    uint32_t links;
    uint64_t size;
    enum erofs_layout layout;
    uint32_t first_block;
    struct buffer map; /* under EROFS_LAYOUT_CHUNKED */
};

struct writer {
    const struct tree *tree;
    struct blocks blocks;
    struct inode_layout *inodes; /* in the image's order */
    size_t count;
    uint64_t *numbers; /* inode numbers, by node index */
    struct buffer metadata;
    uint32_t required_features;
};

static void order_nodes(struct writer *writer) {
    const struct tree *tree = writer->tree;
    AUTO_FREE struct inode_layout **plan_of =
        memory_new(tree->node_count, sizeof(struct inode_layout *));
    writer->inodes[writer->count++] = (struct inode_layout){.node = tree->root, .links = 1};
    for (size_t i = 0; i < writer->count; i++) {
        struct inode_layout *directory = &writer->inodes[i];
        if (!S_ISDIR(directory->node->status.mode))
            continue;
        directory->links++; /* for "." */
        size_t count = 0;
        AUTO_FREE struct child *children = tree_children(directory->node, &count);
        for (size_t c = 0; c < count; c++) {
            const struct node *node = children[c].node;
            if (!plan_of[node->index]) {
                plan_of[node->index] = &writer->inodes[writer->count++];
                plan_of[node->index]->node = node;
            }
            plan_of[node->index]->links++;
            directory->links += S_ISDIR(node->status.mode); /* for its ".." */
        }
    }
}

static uint64_t round_coarsely(uint64_t count, uint64_t exact_below) {
    enum { KEPT_BITS = 3 };
    if (count < exact_below)
        return count;
    return erofs_round_up(count, 1ULL << (63 - __builtin_clzll(count) - KEPT_BITS));
}

static int compare_ages(const void *left, const void *right) {
    const struct inode_layout *a = *(struct inode_layout *const *)left;
    const struct inode_layout *b = *(struct inode_layout *const *)right;
    time_t first = a->node->status.mtime.tv_sec;
    time_t second = b->node->status.mtime.tv_sec;
    return first != second ? (first > second) - (first < second) : (a > b) - (a < b);
}

static bool write_files(struct writer *writer, struct error *err) {
    AUTO_FREE struct inode_layout **by_age =
        memory_new(writer->count, sizeof(struct inode_layout *));
    for (size_t i = 0; i < writer->count; i++)
        by_age[i] = &writer->inodes[i];
    qsort(by_age, writer->count, sizeof(struct inode_layout *), compare_ages);
    for (size_t i = 0; i < writer->count; i++) {
        struct inode_layout *placed = by_age[i];
        if (!S_ISREG(placed->node->status.mode))
            continue;
        const struct content *content = &placed->node->content;
        placed->size = content->size;
        placed->first_block = content->size ? blocks_next(&writer->blocks) : 0;
        if (!blocks_append_file(&writer->blocks, content, writer->tree->spool, &placed->map, err))
            return false;
        if (placed->map.size) {
            placed->layout = EROFS_LAYOUT_CHUNKED;
            writer->required_features |= EROFS_REQUIRED_CHUNKS;
        }
    }
    return true;
}

/* The data of anything but a regular file. The caller frees it. */
static struct buffer encode_body(const struct writer *writer, const struct node *node) {
    struct buffer body = {0};
    if (S_ISDIR(node->status.mode))
        erofs_encode_directory(node, writer->numbers, &body);
    else if (S_ISLNK(node->status.mode))
        buffer_append(&body, node->target, strlen(node->target));
    return body;
}

static void number_inodes(struct writer *writer) {
    uint64_t offset = FIRST_INODE_NUMBER * EROFS_SLOT_SIZE;
    for (struct inode_layout *placed = writer->inodes; placed < writer->inodes + writer->count;
         placed++) {
        AUTO_BUFFER struct buffer body = encode_body(writer, placed->node);
        size_t head = sizeof(struct erofs_inode) + xattrs_encoded_size(&placed->node->xattrs);
        size_t tail = body.size % EROFS_BLOCK_SIZE;
        if (body.size)
            placed->size = body.size;
        if (tail && head + tail <= EROFS_BLOCK_SIZE)
            placed->layout = EROFS_LAYOUT_TAIL;
        else
            tail = 0;

        /* Neither an inode nor its tail may cross into another block. */
        size_t unbroken = tail ? head + tail : sizeof(struct erofs_inode);
        if (offset % EROFS_BLOCK_SIZE + unbroken > EROFS_BLOCK_SIZE)
            offset = erofs_round_up(offset, EROFS_BLOCK_SIZE);
        writer->numbers[placed->node->index] = offset / EROFS_SLOT_SIZE;
        offset = erofs_round_up(offset + head + tail + placed->map.size, EROFS_SLOT_SIZE);
    }
}

static struct erofs_inode encode_inode(const struct inode_layout *placed, uint32_t serial) {
    const struct node_status *status = &placed->node->status;
    size_t xattr_size = xattrs_encoded_size(&placed->node->xattrs);
    struct erofs_inode inode = {
        .format = EROFS_FORMAT_EXTENDED | placed->layout,
        .mode = (uint16_t)status->mode,
        .size = placed->size,
        .first_block = placed->first_block,
        .serial = serial,
        .uid = status->uid,
        .gid = status->gid,
        .mtime_seconds = status->mtime.tv_sec,
        .mtime_nanoseconds = (uint32_t)status->mtime.tv_nsec,
        .links = placed->links,
    };
    if (xattr_size)
        inode.xattr_words = 1 + (xattr_size - EROFS_XATTR_HEADER_SIZE) / EROFS_XATTR_ALIGNMENT;
    if (placed->layout == EROFS_LAYOUT_CHUNKED)
        inode.chunk_block_bits = EROFS_CHUNK_BITS - EROFS_BLOCK_BITS;
    /* For numbers that Linux can hold, its 32-bit encoding is the low half of glibc's. */
    if (S_ISCHR(status->mode) || S_ISBLK(status->mode))
        inode.device = (uint32_t)status->device;
    return inode;
}

static bool write_node(struct writer *writer, struct inode_layout *placed, struct error *err) {
    AUTO_BUFFER struct buffer body = encode_body(writer, placed->node);
    size_t tail = placed->layout == EROFS_LAYOUT_TAIL ? body.size % EROFS_BLOCK_SIZE : 0;
    if (body.size > tail) {
        placed->first_block = blocks_next(&writer->blocks);
        if (!blocks_append(&writer->blocks, body.data, body.size - tail, err))
            return false;
    }
    struct buffer *metadata = &writer->metadata;
    struct erofs_inode inode = encode_inode(placed, (uint32_t)(placed - writer->inodes) + 1);
    buffer_pad(metadata, writer->numbers[placed->node->index] * EROFS_SLOT_SIZE);
    buffer_append(metadata, &inode, sizeof inode);
    xattrs_encode(&placed->node->xattrs, metadata);
    buffer_append(metadata, placed->map.data, placed->map.size);
    if (tail)
        buffer_append(metadata, body.data + body.size - tail, tail);
    return true;
}

static bool write_superblock(const struct writer *writer, uint32_t metadata_block,
                             struct error *err) {
    bool is_large = metadata_block >= PATCH_MIN_BASE_BLOCKS;
    union {
        uint8_t bytes[EROFS_BLOCK_SIZE];
        struct {
            uint8_t boot_area[EROFS_SUPERBLOCK_OFFSET];
            struct erofs_superblock super;
        };
    } block = {0};
    block.super = (struct erofs_superblock){
        .magic = EROFS_MAGIC,
        .optional_features = EROFS_OPTIONAL_CHECKSUM | EROFS_OPTIONAL_MTIME,
        .block_bits = EROFS_BLOCK_BITS,
        .root_inode = (uint16_t)writer->numbers[writer->tree->root->index],
        .inode_count = round_coarsely(writer->count, is_large ? 1 << 3 : UINT64_MAX),
        .block_count = blocks_next(&writer->blocks),
        .metadata_block = metadata_block,
        .required_features = writer->required_features,
    };
    block.super.checksum = erofs_checksum(block.bytes, sizeof block);
    return pwrite(writer->blocks.fd, &block, sizeof block, 0) == sizeof block ||
           error_errno(err, "cannot write the image");
}

static bool write_image(struct writer *writer, struct error *err) {
    struct blocks *blocks = &writer->blocks;
    buffer_pad(&blocks->pending, EROFS_BLOCK_SIZE);
    order_nodes(writer);
    if (!write_files(writer, err))
        return false;
    number_inodes(writer);
    for (size_t i = 0; i < writer->count; i++)
        if (!write_node(writer, &writer->inodes[i], err))
            return false;
    uint32_t metadata_block = (uint32_t)round_coarsely(blocks_next(blocks), PATCH_MIN_BASE_BLOCKS);
    if (metadata_block >= PATCH_MIN_BASE_BLOCKS)
        buffer_pad(&writer->metadata, round_coarsely(writer->metadata.size, EROFS_BLOCK_SIZE));
    return blocks_skip_to(blocks, metadata_block, err) &&
           blocks_append(blocks, writer->metadata.data, writer->metadata.size, err) &&
           blocks_finish(blocks, err) && write_superblock(writer, metadata_block, err);
}

bool erofs_write(const struct tree *tree, int fd, struct patch *patch, struct progress *progress,
                 struct error *err) {
    AUTO_FREE struct inode_layout *inodes = memory_new(tree->node_count, sizeof *inodes);
    AUTO_FREE uint64_t *numbers = memory_new(tree->node_count, sizeof *numbers);
    struct writer writer = {
        .tree = tree,
        .blocks = {.fd = fd, .progress = progress, .patch = patch},
        .inodes = inodes,
        .numbers = numbers,
    };
    bool ok = write_image(&writer, err);
    for (size_t i = 0; i < writer.count; i++)
        buffer_free(&inodes[i].map);
    buffer_free(&writer.blocks.pending);
    buffer_free(&writer.metadata);
    return ok;
}
