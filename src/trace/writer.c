#include "trace/writer.h"

#include "base/file.h"
#include "trace/format.h"

#include <stdlib.h>
#include <zstd.h>

/* Compression happens on the guest's thread, so it is the quickest level that still codes text. */
enum { COMPRESSION_LEVEL = 1 };

struct trace_writer {
    int fd;
    char *name;
    uint64_t written;
    struct hasher content;
    struct trace_chunk chunk; /* the open one */
    struct event previous;    /* its last event, without the data */
    struct buffer encoded;    /* its events */
    struct buffer index;      /* a trace_chunk for each closed one */
    struct buffer outgoing;   /* the bytes that follow the first `written` */
};

struct trace_writer *trace_writer_create(int fd, const char *name) {
    struct trace_writer *writer = memory_new(1, sizeof *writer);
    writer->fd = fd;
    writer->name = memory_copy_string(name);
    hasher_init(&writer->content);
    struct trace_header header = {TRACE_MAGIC, TRACE_VERSION};
    buffer_append(&writer->outgoing, &header, sizeof header);
    return writer;
}

void trace_writer_destroy(struct trace_writer *writer) {
    if (!writer)
        return;
    buffer_free(&writer->encoded);
    buffer_free(&writer->index);
    buffer_free(&writer->outgoing);
    free(writer->name);
    free(writer);
}

static bool flush(struct trace_writer *writer, struct error *err) {
    struct buffer *outgoing = &writer->outgoing;
    if (!file_write_fd(writer->fd, writer->name, outgoing->data, outgoing->size, err))
        return false;
    hasher_add(&writer->content, outgoing->data, outgoing->size);
    writer->written += outgoing->size;
    buffer_truncate(outgoing, 0);
    return true;
}

static bool close_chunk(struct trace_writer *writer, struct error *err) {
    size_t start = writer->outgoing.size;
    size_t room = ZSTD_compressBound(writer->encoded.size);
    uint8_t *stored = buffer_extend(&writer->outgoing, room);
    size_t size =
        ZSTD_compress(stored, room, writer->encoded.data, writer->encoded.size, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return error_set(err, "cannot compress %s: %s", writer->name, ZSTD_getErrorName(size));
    buffer_truncate(&writer->outgoing, start + size);

    struct trace_chunk *chunk = &writer->chunk;
    chunk->offset = writer->written + start;
    chunk->stored_size = (uint32_t)size;
    chunk->size = (uint32_t)writer->encoded.size;
    chunk->last_step = writer->previous.step;
    chunk->checksum = digest_of(stored, size);
    buffer_append(&writer->index, chunk, sizeof *chunk);

    *chunk = (struct trace_chunk){.first_event = chunk->first_event + chunk->event_count};
    writer->previous = (struct event){0};
    buffer_truncate(&writer->encoded, 0);
    return true;
}

bool trace_writer_add(struct trace_writer *writer, const struct event *event, struct error *err) {
    if (event->size > EVENT_MAX_DATA)
        return error_set(err, "an event of %zu bytes is over the limit of %d", event->size,
                         EVENT_MAX_DATA);
    event_encode(&writer->encoded, &writer->previous, event);
    writer->previous = *event;
    writer->chunk.event_count++;
    writer->chunk.kinds |= event_kind_bit(event->kind);
    if (writer->encoded.size < TRACE_CHUNK_SIZE)
        return true;
    return close_chunk(writer, err) && flush(writer, err);
}

bool trace_writer_finish(struct trace_writer *writer, struct digest *content, struct error *err) {
    if (writer->chunk.event_count && !close_chunk(writer, err))
        return false;
    struct trace_footer footer = {
        .chunk_count = BUFFER_COUNT(&writer->index, struct trace_chunk),
        .index_checksum = digest_of(writer->index.data, writer->index.size),
    };
    buffer_append(&writer->outgoing, writer->index.data, writer->index.size);
    buffer_append(&writer->outgoing, &footer, sizeof footer);
    if (!flush(writer, err))
        return false;
    *content = hasher_finish(&writer->content);
    return true;
}

bool trace_writer_copy(struct trace_writer *writer, struct trace *trace, uint64_t last_step,
                       struct error *err) {
    const struct event *event = NULL;
    for (uint64_t i = 0; i < trace_length(trace); i++) {
        if (!trace_get(trace, i, &event, err))
            return false;
        if (event->step > last_step)
            break;
        if (!trace_writer_add(writer, event, err))
            return false;
    }
    return true;
}
