#include "input/archive/stream.h"

#include "base/buffer.h"

#include <archive.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    CHUNK_SIZE = 256 << 10,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS, /* zlib's way of asking for the gzip wrapper */
};

static const uint8_t gzip_magic[] = {0x1f, 0x8b, Z_DEFLATED};

struct stream {
    int fd;
    const struct content_reader *reader; /* in place of `fd`, or NULL */
    uint64_t reader_offset;
    struct hasher hasher;
    struct progress *progress;
    uint8_t input[CHUNK_SIZE];
    size_t unread_input; /* the first chunk, read to choose a decoder */
    bool input_ended;

    /* libarchive does not check gzip's CRC, so that one format goes to zlib. */
    bool is_gzip;
    bool inside_member;
    z_stream gzip;
    uint8_t output[CHUNK_SIZE];

    struct archive *decoder; /* for the other formats, and for none */
    bool input_failed;
    struct error input_error;

    struct buffer head;
    bool head_given;
    bool ended;
};

static bool read_content(struct stream *stream, size_t *size, struct error *err) {
    uint64_t offset = stream->reader_offset;
    uint64_t left = stream->reader->content->size - offset;
    *size = left < CHUNK_SIZE ? left : CHUNK_SIZE;
    stream->reader_offset += *size;
    return content_read(stream->reader, offset, stream->input, *size, err);
}

/* Fills the input, however little a pipe gives at once. */
static bool read_input(struct stream *stream, size_t *size, struct error *err) {
    *size = stream->unread_input;
    stream->unread_input = 0;
    if (stream->reader)
        return *size || read_content(stream, size, err);
    while (*size < CHUNK_SIZE && !stream->input_ended) {
        ssize_t got =
            TEMP_FAILURE_RETRY(read(stream->fd, stream->input + *size, CHUNK_SIZE - *size));
        if (got < 0)
            return error_errno(err, "cannot read it");
        stream->input_ended = got == 0;
        *size += (size_t)got;
    }
    return true;
}

static bool decode_gzip(struct stream *stream, struct stream_bytes *out, struct error *err) {
    z_stream *gzip = &stream->gzip;
    gzip->next_out = stream->output;
    gzip->avail_out = CHUNK_SIZE;
    while (gzip->avail_out == CHUNK_SIZE) {
        if (gzip->avail_in == 0) {
            size_t size = 0;
            if (!read_input(stream, &size, err))
                return false;
            gzip->next_in = stream->input;
            gzip->avail_in = (uInt)size;
        }
        /* Members may follow one another. As for gzip itself, anything else is padding. */
        if (!stream->inside_member && (gzip->avail_in == 0 || gzip->next_in[0] != gzip_magic[0]))
            break;
        int status = inflate(gzip, Z_NO_FLUSH);
        if (status == Z_BUF_ERROR)
            return error_set(err, "it is truncated: its gzip data stops short");
        if (status != Z_OK && status != Z_STREAM_END)
            return error_set(err, "its gzip data is damaged: %s",
                             gzip->msg ? gzip->msg : zError(status));
        stream->inside_member = status == Z_OK;
        if (status == Z_STREAM_END)
            inflateReset(gzip);
    }
    *out = (struct stream_bytes){stream->output, CHUNK_SIZE - gzip->avail_out};
    return true;
}

static la_ssize_t feed_decoder(struct archive *decoder UNUSED, void *context, const void **data) {
    struct stream *stream = context;
    size_t size = 0;
    *data = stream->input;
    stream->input_failed = !read_input(stream, &size, &stream->input_error);
    return stream->input_failed ? ARCHIVE_FATAL : (la_ssize_t)size;
}

static bool decoder_error(const struct stream *stream, struct error *err) {
    if (stream->input_failed) {
        *err = stream->input_error;
        return false;
    }
    const char *cause = archive_error_string(stream->decoder);
    return error_set(err, "its compressed data is truncated or damaged%s%s", cause ? ": " : "",
                     cause ? cause : "");
}

static bool decode_other(struct stream *stream, struct stream_bytes *out, struct error *err) {
    const void *data = NULL;
    la_int64_t offset = 0;
    int status = archive_read_data_block(stream->decoder, &data, &out->size, &offset);
    if (status != ARCHIVE_OK && status != ARCHIVE_EOF)
        return decoder_error(stream, err);
    out->data = data;
    return true;
}

static bool decode(struct stream *stream, struct stream_bytes *out, struct error *err) {
    *out = (struct stream_bytes){0};
    if (stream->ended)
        return true;
    if (!(stream->is_gzip ? decode_gzip : decode_other)(stream, out, err))
        return false;
    stream->ended = out->size == 0;
    if (stream->reader && stream_is_compressed(stream))
        hasher_add(&stream->hasher, out->data, out->size);
    return progress_add(stream->progress, out->size, err);
}

static bool choose_decoder(struct stream *stream, struct error *err) {
    size_t size = 0;
    if (!read_input(stream, &size, err))
        return false;
    if (size == 0)
        return error_set(err, "it is empty");
    stream->unread_input = size;
    if (size >= sizeof gzip_magic && memcmp(stream->input, gzip_magic, sizeof gzip_magic) == 0) {
        stream->is_gzip = true;
        return inflateInit2(&stream->gzip, GZIP_WINDOW_BITS) == Z_OK ||
               error_set(err, "cannot start zlib");
    }

    stream->decoder = archive_read_new();
    if (!stream->decoder)
        abort();
    archive_read_support_filter_zstd(stream->decoder);
    archive_read_support_filter_xz(stream->decoder);
    archive_read_support_filter_bzip2(stream->decoder);
    archive_read_support_format_raw(stream->decoder);
    struct archive_entry *whole = NULL;
    if (archive_read_open(stream->decoder, stream, NULL, feed_decoder, NULL) != ARCHIVE_OK ||
        archive_read_next_header(stream->decoder, &whole) != ARCHIVE_OK)
        return decoder_error(stream, err);
    return true;
}

static bool start(struct stream *stream, struct progress *progress, struct error *err) {
    stream->progress = progress;
    if (!choose_decoder(stream, err))
        return false;
    while (stream->head.size < STREAM_HEAD_SIZE && !stream->ended) {
        struct stream_bytes bytes;
        if (!decode(stream, &bytes, err))
            return false;
        buffer_append(&stream->head, bytes.data, bytes.size);
    }
    return true;
}

bool stream_open(struct stream **out, int fd, struct progress *progress, struct error *err) {
    *out = memory_new(1, sizeof **out);
    (*out)->fd = fd;
    return start(*out, progress, err);
}

bool stream_open_content(struct stream **out, const struct content_reader *reader,
                         struct progress *progress, struct error *err) {
    *out = memory_new(1, sizeof **out);
    (*out)->reader = reader;
    hasher_init(&(*out)->hasher);
    return start(*out, progress, err);
}

void stream_close(struct stream **stream) {
    if (!*stream)
        return;
    if ((*stream)->is_gzip)
        inflateEnd(&(*stream)->gzip);
    archive_read_free((*stream)->decoder);
    buffer_free(&(*stream)->head);
    free(*stream);
    *stream = NULL;
}

bool stream_is_compressed(const struct stream *stream) {
    return stream->is_gzip || archive_filter_code(stream->decoder, 0) != ARCHIVE_FILTER_NONE;
}

struct stream_bytes stream_head(const struct stream *stream) {
    return (struct stream_bytes){stream->head.data, stream->head.size};
}

bool stream_read(struct stream *stream, struct stream_bytes *out, struct error *err) {
    if (stream->head_given)
        return decode(stream, out, err);
    stream->head_given = true;
    *out = stream_head(stream);
    return true;
}

bool stream_finish(struct stream *stream, struct error *err) {
    struct stream_bytes bytes;
    while (stream_is_compressed(stream) && !stream->ended)
        if (!decode(stream, &bytes, err))
            return false;
    return true;
}

struct digest stream_digest(struct stream *stream) {
    return hasher_finish(&stream->hasher);
}
