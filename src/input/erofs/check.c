/* Recognizes an erofs image, and checks one that Rewind did not write. */
#include "input/erofs/erofs.h"
#include "input/erofs/format.h"

#include <string.h>
#include <unistd.h>

#define CRC32C_POLYNOMIAL 0x82f63b78U

enum { CHECKSUM_OFFSET = offsetof(struct erofs_superblock, checksum) };

uint32_t erofs_checksum(const uint8_t *block, size_t block_size) {
    const uint8_t *bytes = block + EROFS_SUPERBLOCK_OFFSET;
    size_t size =
        block_size > EROFS_SUPERBLOCK_OFFSET ? block_size - EROFS_SUPERBLOCK_OFFSET : block_size;
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        if (i < CHECKSUM_OFFSET || i >= CHECKSUM_OFFSET + sizeof crc)
            crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? CRC32C_POLYNOMIAL : 0);
    }
    return crc;
}

bool erofs_has_magic(struct stream_bytes head) {
    uint32_t magic = EROFS_MAGIC;
    return head.size >= EROFS_SUPERBLOCK_OFFSET + sizeof magic &&
           memcmp(head.data + EROFS_SUPERBLOCK_OFFSET, &magic, sizeof magic) == 0;
}

static bool check_features(const struct erofs_superblock *super, struct error *err) {
    if (super->required_features & ~EROFS_REQUIRED_KNOWN) {
        error_set(err, "the erofs image needs features (%#x) that the guest's Linux lacks",
                  super->required_features & ~EROFS_REQUIRED_KNOWN);
        return error_hint(err, "make it with the default options of mkfs.erofs, or give a tar");
    }
    if (super->extra_devices) {
        error_set(err, "the erofs image keeps its data in other files");
        return error_hint(err, "make it without --blobdev, or give a tar");
    }
    return true;
}

static bool check_root(int fd, const struct erofs_superblock *super, struct error *err) {
    off_t place = ((off_t)super->metadata_block << super->block_bits) +
                  (off_t)super->root_inode * EROFS_SLOT_SIZE;
    struct erofs_inode root = {0};
    if (pread(fd, &root, EROFS_SLOT_SIZE, place) < 0)
        return error_errno(err, "cannot read the image");
    return S_ISDIR(root.mode) ||
           error_set(err, "the erofs image is damaged: its root is not a directory");
}

bool erofs_check(int fd, struct error *err) {
    uint8_t first[EROFS_BLOCK_SIZE] = {0};
    struct stat status;
    if (fstat(fd, &status) != 0 || pread(fd, first, sizeof first, 0) < 0)
        return error_errno(err, "cannot read the image");
    struct erofs_superblock super;
    if (status.st_size < EROFS_SUPERBLOCK_OFFSET + (off_t)sizeof super)
        return error_set(err, "the erofs image is truncated inside its superblock");
    memcpy(&super, first + EROFS_SUPERBLOCK_OFFSET, sizeof super);

    if (super.block_bits < EROFS_MIN_BLOCK_BITS || super.block_bits > EROFS_BLOCK_BITS)
        return error_set(err, "the erofs image has blocks of 2^%u bytes, not of %d to %d",
                         super.block_bits, 1 << EROFS_MIN_BLOCK_BITS, EROFS_BLOCK_SIZE);
    long long needed = (long long)super.block_count << super.block_bits;
    if (status.st_size < needed)
        return error_set(err, "the erofs image is truncated: it has %lld of its %lld bytes",
                         (long long)status.st_size, needed);
    if (super.optional_features & EROFS_OPTIONAL_CHECKSUM &&
        super.checksum != erofs_checksum(first, (size_t)1 << super.block_bits))
        return error_set(err, "the erofs image is damaged: its superblock fails its checksum");
    return check_features(&super, err) && check_root(fd, &super, err);
}
