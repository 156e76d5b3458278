/* Reads standard input only as far as the guest asks for it, and keeps it so that it can be read
 * again. The writer's speed makes no difference, unless it writes nothing for seconds. That is a
 * pause: the guest is told that there is no more yet, goes on, and asks again every
 * ABI_INPUT_RETRY_MS. */
#pragma once

#include "base/buffer.h"
#include "base/digest.h"
#include "store/store.h"

#include <stdatomic.h>

#define FEED_MAX_SIZE (1ULL << 30)
#define FEED_FOR_EVER UINT64_MAX

struct feed;

/* Lists of them are in order of offset. */
struct feed_pause {
    uint64_t offset;
    uint64_t retries; /* that find nothing, or FEED_FOR_EVER */
};

struct feed_source {
    int fd;                    /* borrowed */
    const atomic_bool *cancel; /* ends a wait, with ECANCELED as the error's code */
    void (*on_pause)(void);    /* is called at the first pause */
};

struct feed_request {
    uint64_t offset, size;
    bool can_retry; /* otherwise it waits through any pause */
    uint64_t retry; /* how many requests at this offset have found nothing */
};

/* All that has come so far. It borrows its parts. */
struct feed_contents {
    const uint8_t *data;
    size_t size;
    const struct feed_pause *pauses;
    size_t pause_count;
};

/* Whether the descriptor is a pipe, a socket or a regular file, and open for reading. */
bool feed_is_possible(int fd);

struct feed *feed_create(const struct feed_source *source);
/* Each of these two accepts NULL. The last to release a feed frees it. */
struct feed *feed_share(struct feed *feed);
void feed_release(struct feed *feed);

/* Reads enough to answer the request. Until the feed is closed, one thread may use it, and *out
 * lasts until the next call. */
bool feed_read(struct feed *feed, const struct feed_request *request, struct feed_contents *out,
               struct error *err);

bool feed_has_paused(const struct feed *feed);

/* The pause that cuts the request short, or NULL. */
const struct feed_pause *feed_find_pause(const struct feed_contents *contents,
                                         const struct feed_request *request);

/* Reads no more, stores the bytes as a blob and replaces *pauses, which are of struct feed_pause.
 * It may come again. */
bool feed_close(struct feed *feed, const struct store *store, struct digest *out,
                struct buffer *pauses, struct error *err);
