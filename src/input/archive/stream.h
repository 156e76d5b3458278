/* Reads a file or a pipe, and decompresses it if it is gzip, zstd, xz or bzip2. A compressed stream
 * that is cut short or fails its own checksum ends in an error. */
#pragma once

#include "input/content.h"
#include "input/progress.h"

enum { STREAM_HEAD_SIZE = 4096 };

struct stream;

/* Borrowed, until the next call on the stream. */
struct stream_bytes {
    const uint8_t *data;
    size_t size;
};

#define AUTO_STREAM CLEANUP(stream_close)

/* `fd` and `progress` are borrowed. The caller closes *out, even if this fails. */
bool stream_open(struct stream **out, int fd, struct progress *progress, struct error *err);
/* The same for a file that is open, which is borrowed too. */
bool stream_open_content(struct stream **out, const struct content_reader *reader,
                         struct progress *progress, struct error *err);
void stream_close(struct stream **stream);

bool stream_is_compressed(const struct stream *stream);
/* At least the first STREAM_HEAD_SIZE bytes, unless there are fewer in all. Consumes nothing. */
struct stream_bytes stream_head(const struct stream *stream);
/* Gives no bytes only at the end. */
bool stream_read(struct stream *stream, struct stream_bytes *out, struct error *err);
/* Reads as much of the rest as it takes to check the compression's checksum. */
bool stream_finish(struct stream *stream, struct error *err);
/* Of what compressed content has decoded to, once it is finished. */
struct digest stream_digest(struct stream *stream);
