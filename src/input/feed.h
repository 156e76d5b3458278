/* A pipe or file that is read only as far as a guest asks, and kept so that it can ask again. What
 * is read follows from the questions alone, and never from how fast the writer is. */
#pragma once

#include "base/buffer.h"
#include "base/digest.h"
#include "store/store.h"

#include <stdatomic.h>

#define FEED_MAX_SIZE (1ULL << 30)

struct feed;

struct feed_source {
    int fd;                    /* borrowed */
    const atomic_bool *cancel; /* ends a wait, with ECANCELED as the error's code */
    void (*on_silence)(void);  /* is called once, if the writer keeps a guest waiting */
};

/* Whether the descriptor is a pipe, a socket or a regular file, and open for reading. */
bool feed_is_possible(int fd);

struct feed *feed_create(const struct feed_source *source);
/* Each of these two accepts NULL. The last to release a feed frees it. */
struct feed *feed_share(struct feed *feed);
void feed_release(struct feed *feed);

/* Gives all that has been read, which reaches `end` unless the input is shorter. Until the feed is
 * closed, one thread may use it, and *out lasts until the next call. */
bool feed_read(struct feed *feed, uint64_t end, const struct buffer **out, struct error *err);

/* Ends the input where it has been read to, and stores that as a blob. It may come again. */
bool feed_close(struct feed *feed, const struct store *store, struct digest *out,
                struct error *err);
