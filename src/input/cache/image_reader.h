/* Reads a stored image for a guest. Blocks are checked as they are read, and a damaged image is
 * rebuilt if the command knows its source. */
#pragma once

#include "input/root.h"
#include "store/store.h"

/* A zeroed one is closed. Used by one thread at a time. */
struct image_reader {
    const struct store *store;
    struct digest name;
    struct mapped_file image; /* checking may move it */
    struct mapped_file stored_sums;
    struct buffer made_sums; /* in place of those, if the image had to be read whole */
};

#define AUTO_IMAGE_READER CLEANUP(image_reader_close)

/* The caller closes *out, even after a failure. */
bool image_reader_open(struct image_reader *out, const struct store *store,
                       const struct digest *name, struct error *err);
void image_reader_close(struct image_reader *reader);

/* After this, those bytes of reader->image are right. The range may go past its end. */
bool image_reader_check(struct image_reader *reader, uint64_t offset, uint64_t size,
                        struct error *err);
