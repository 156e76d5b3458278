/* Reads the regular files of an erofs image, which may be anyone's, without a guest. */
#pragma once

#include "base/file.h"

struct erofs_file {
    const char *path; /* from the image's root, with a slash first */
    uint64_t size;

    const struct mapped_file *image;
    uint64_t after_inode; /* where its tail or its chunk map is */
    uint32_t start;       /* its first block, or the format of its chunks */
    uint16_t mode, layout;
    uint8_t block_bits;
};

typedef bool erofs_visitor(void *context, const struct erofs_file *file, struct error *err);

/* Visits each name of each regular file. It fails if a directory is damaged. */
bool erofs_walk(const struct mapped_file *image, erofs_visitor *visit, void *context,
                struct error *err);
/* The range is within the file. Returns false if the file is compressed or damaged. */
bool erofs_read(const struct erofs_file *file, uint64_t offset, void *data, size_t size);
