/* The parts of erofs's on-disk format that we write or check. All numbers are little-endian, as
 * the host's are. Linux's fs/erofs is the reference. */
#pragma once

#include <stdint.h>

#define EROFS_MAGIC 0xe0f5e1e2U
/* In a chunk map, a chunk of zeros that takes no space. */
#define EROFS_HOLE UINT32_MAX

enum {
    EROFS_SUPERBLOCK_OFFSET = 1024,
    EROFS_MIN_BLOCK_BITS = 9,
    EROFS_BLOCK_BITS = 12, /* ours, and the largest that the guest can mount */
    EROFS_BLOCK_SIZE = 1 << EROFS_BLOCK_BITS,
    EROFS_SLOT_SIZE = 32, /* an inode's number is its offset in the metadata, in these */
    EROFS_XATTR_HEADER_SIZE = 12,
    EROFS_XATTR_ALIGNMENT = 4,
};

enum {
    EROFS_OPTIONAL_CHECKSUM = 1 << 0,
    EROFS_OPTIONAL_MTIME = 1 << 1,
    EROFS_REQUIRED_CHUNKS = 1 << 2,
    EROFS_REQUIRED_KNOWN = 0x7f, /* all that the guest's Linux 6.12 understands */
};

struct erofs_superblock {
    uint32_t magic;
    uint32_t checksum;
    uint32_t optional_features;
    uint8_t block_bits;
    uint8_t extension_slots;
    uint16_t root_inode;
    uint64_t inode_count;
    uint64_t build_seconds;
    uint32_t build_nanoseconds;
    uint32_t block_count;
    uint32_t metadata_block;
    uint32_t shared_xattr_block;
    uint8_t uuid[16];
    uint8_t label[16];
    uint32_t required_features;
    uint16_t compression;
    uint16_t extra_devices;
    uint8_t unused[40];
};

/* An inode's format is EROFS_FORMAT_EXTENDED and one of these. */
enum erofs_layout {
    EROFS_LAYOUT_BLOCKS = 0 << 1,  /* consecutive blocks */
    EROFS_LAYOUT_TAIL = 2 << 1,    /* the same, but the last part follows the attributes */
    EROFS_LAYOUT_CHUNKED = 4 << 1, /* a block number for each chunk follows the attributes */
};
enum { EROFS_FORMAT_EXTENDED = 1 };

/* The compact form has no time of its own, so we never write it. It too has `mode` here. */
struct erofs_inode {
    uint16_t format;
    uint16_t xattr_words; /* 0, or 1 for the header and 1 for every four bytes after it */
    uint16_t mode;
    uint16_t unused;
    uint64_t size;
    union {
        uint32_t first_block;
        uint32_t device;
        uint32_t chunk_block_bits;
    };
    uint32_t serial;
    uint32_t uid;
    uint32_t gid;
    int64_t mtime_seconds;
    uint32_t mtime_nanoseconds;
    uint32_t links;
    uint8_t reserved[16];
};

/* Followed by the name without its prefix, and the value. */
struct erofs_xattr {
    uint8_t name_size;
    uint8_t prefix_index;
    uint16_t value_size;
};

/* Each block of a directory holds these, in order of name, and then their names, unterminated. */
struct __attribute__((packed)) erofs_dirent {
    uint64_t inode;
    uint16_t name_offset;
    uint8_t type;
    uint8_t unused;
};

_Static_assert(sizeof(struct erofs_superblock) == 128, "the size on disk");
_Static_assert(sizeof(struct erofs_inode) == 64, "the size on disk");
_Static_assert(sizeof(struct erofs_dirent) == 12, "the size on disk");

static inline uint64_t erofs_round_up(uint64_t size, uint64_t unit) {
    return (size + unit - 1) / unit * unit;
}
