#include "input/feed.h"

#include "base/units.h"
#include "guest/abi.h"
#include "store/blob.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Read whole, so that a trial finds more than its unperturbed run happened to take. */
enum { PORTION = 1 << 20 };

#define RETRY_NS (ABI_INPUT_RETRY_MS * NS_PER_MS)
/* Once the input has had a pause it depends on timing anyway, so later ones come sooner. */
#define FIRST_WAIT_NS (3 * NS_PER_SECOND)

struct feed {
    atomic_size_t users;
    struct feed_source source;
    struct buffer bytes, pauses;
    bool is_paused;     /* the last pause has not ended */
    uint64_t paused_ns; /* the host's time when it began */
    bool has_ended, is_stored;
    struct digest blob;
};

bool feed_is_possible(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_WRONLY &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || S_ISREG(status.st_mode));
}

struct feed *feed_create(const struct feed_source *source) {
    struct feed *feed = memory_new(1, sizeof *feed);
    feed->users = 1;
    feed->source = *source;
    return feed;
}

struct feed *feed_share(struct feed *feed) {
    if (feed)
        feed->users++;
    return feed;
}

void feed_release(struct feed *feed) {
    if (!feed || --feed->users > 0)
        return;
    buffer_free(&feed->bytes);
    buffer_free(&feed->pauses);
    free(feed);
}

static struct feed_pause *last_pause(const struct feed *feed) {
    return (struct feed_pause *)(feed->pauses.data + feed->pauses.size) - 1;
}

static bool wait_for_writer(const struct feed *feed, uint64_t deadline_ns, bool *has_come,
                            struct error *err) {
    while (!*feed->source.cancel) {
        bool is_late = units_host_ns() >= deadline_ns;
        struct pollfd watched = {feed->source.fd, POLLIN, 0};
        *has_come = poll(&watched, 1, is_late ? 0 : ABI_INPUT_RETRY_MS) > 0;
        if (*has_come || is_late)
            return true;
    }
    errno = ECANCELED;
    return error_errno(err, "cannot read standard input");
}

static bool read_some(struct feed *feed, struct error *err) {
    size_t size = feed->bytes.size;
    size_t room = PORTION - size % PORTION;
    ssize_t got = read(feed->source.fd, buffer_extend(&feed->bytes, room), room);
    buffer_truncate(&feed->bytes, size + (got > 0 ? got : 0));
    if (got < 0)
        return errno == EINTR || errno == EAGAIN || error_errno(err, "cannot read standard input");
    feed->has_ended = got == 0;
    feed->is_paused = false;
    return feed->bytes.size <= FEED_MAX_SIZE ||
           error_set(err, "the command reads more than the limit of %llu bytes of standard input",
                     FEED_MAX_SIZE);
}

static void begin_pause(struct feed *feed) {
    if (feed->pauses.size == 0)
        feed->source.on_pause();
    buffer_append(&feed->pauses, &(struct feed_pause){feed->bytes.size, 0},
                  sizeof(struct feed_pause));
    feed->is_paused = true;
    feed->paused_ns = units_host_ns();
}

/* Goes on to `end` and the end of its portion, or to a pause. */
static bool read_on(struct feed *feed, uint64_t end, struct error *err) {
    while (!feed->has_ended && !feed->is_paused &&
           (feed->bytes.size < end || feed->bytes.size % PORTION)) {
        uint64_t wait_ns = feed->pauses.size ? RETRY_NS : FIRST_WAIT_NS;
        bool has_come = false;
        if (!wait_for_writer(feed, units_host_ns() + wait_ns, &has_come, err) ||
            (has_come && !read_some(feed, err)))
            return false;
        if (!has_come)
            begin_pause(feed);
    }
    return true;
}

/* The guest's clock is kept from running ahead of the host's meanwhile, or its timeouts would
 * strike while the writer is merely slow. An answer that has been given stands. */
static bool try_again(struct feed *feed, const struct feed_request *request, struct error *err) {
    struct feed_pause *pause = last_pause(feed);
    if (request->can_retry && (request->offset < pause->offset || request->retry < pause->retries))
        return true;
    uint64_t deadline_ns =
        request->can_retry ? feed->paused_ns + request->retry * RETRY_NS : UINT64_MAX;
    bool has_come = false;
    if (!wait_for_writer(feed, deadline_ns, &has_come, err) || (has_come && !read_some(feed, err)))
        return false;
    if (feed->is_paused)
        pause->retries = request->retry + 1;
    return true;
}

static struct feed_contents contents_of(const struct feed *feed) {
    return (struct feed_contents){feed->bytes.data, feed->bytes.size,
                                  (const struct feed_pause *)feed->pauses.data,
                                  BUFFER_COUNT(&feed->pauses, struct feed_pause)};
}

bool feed_read(struct feed *feed, const struct feed_request *request, struct feed_contents *out,
               struct error *err) {
    uint64_t end = request->offset + request->size;
    *out = contents_of(feed);
    while (!feed->has_ended && feed->bytes.size < end) {
        if (!read_on(feed, end, err) ||
            (feed->is_paused && feed->bytes.size < end && !try_again(feed, request, err)))
            return false;
        *out = contents_of(feed);
        if (feed_find_pause(out, request))
            break;
    }
    return true;
}

const struct feed_pause *feed_find_pause(const struct feed_contents *contents,
                                         const struct feed_request *request) {
    for (size_t i = 0; request->can_retry && i < contents->pause_count; i++) {
        const struct feed_pause *pause = &contents->pauses[i];
        if (pause->offset == request->offset ? request->retry < pause->retries
                                             : pause->offset - request->offset < request->size)
            return pause;
    }
    return NULL;
}

bool feed_has_paused(const struct feed *feed) {
    return feed->pauses.size > 0;
}

bool feed_close(struct feed *feed, const struct store *store, struct digest *out,
                struct buffer *pauses, struct error *err) {
    if (!feed->is_stored) {
        feed->has_ended = true;
        if (feed->is_paused)
            last_pause(feed)->retries = FEED_FOR_EVER;
        if (!blob_put(store, feed->bytes.data, feed->bytes.size, &feed->blob, err))
            return false;
        feed->is_stored = true;
    }
    *out = feed->blob;
    buffer_free(pauses);
    buffer_append(pauses, feed->pauses.data, feed->pauses.size);
    return true;
}
