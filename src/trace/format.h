/* The bytes of a trace file, shared by its writer and reader. docs/internals/formats.md describes
 * them.
 *
 *     header | chunk... | index entry... | footer
 *
 * Numbers are little-endian, as the host's are. */
#pragma once

#include "base/buffer.h"
#include "base/digest.h"
#include "trace/event.h"

#define TRACE_MAGIC "RWDTRACE"

enum {
    TRACE_VERSION = 1,
    TRACE_MAGIC_SIZE = 8,
    /* A chunk is closed by the first event that takes it to this size, before compression. */
    TRACE_CHUNK_SIZE = 128 << 10,
    TRACE_MAX_CHUNK_SIZE = TRACE_CHUNK_SIZE + 2 * EVENT_MAX_DATA,
};

struct trace_header {
    char magic[TRACE_MAGIC_SIZE];
    uint64_t version;
};

struct trace_chunk {
    uint64_t offset;
    uint32_t stored_size, size;
    uint64_t first_event, event_count;
    uint64_t last_step;
    uint64_t kinds; /* the event_kind_bit() of each kind in it */
    struct digest checksum;
};

struct trace_footer {
    uint64_t chunk_count;
    struct digest index_checksum;
};

/* An event is encoded against the one before it in its chunk; the first, against zeros. */
void event_encode(struct buffer *out, const struct event *previous, const struct event *event);

/* Turns *event from the previous one into the next, and moves *at past it. */
bool event_decode(const uint8_t **at, const uint8_t *end, struct event *event);
