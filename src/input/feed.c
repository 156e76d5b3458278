#include "input/feed.h"

#include "store/blob.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Read whole, so that a trial finds more than its unperturbed run happened to take. */
    PORTION = 1 << 20,
    POLL_MS = 100,
    SILENT_POLLS = 20,
};

struct feed {
    atomic_size_t users;
    struct feed_source source;
    struct buffer bytes;
    unsigned polls; /* that found nothing */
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
    free(feed);
}

static bool wait_for_writer(struct feed *feed, struct error *err) {
    while (!*feed->source.cancel) {
        if (poll(&(struct pollfd){feed->source.fd, POLLIN, 0}, 1, POLL_MS) > 0)
            return true;
        if (++feed->polls == SILENT_POLLS)
            feed->source.on_silence();
    }
    errno = ECANCELED;
    return error_errno(err, "cannot read standard input");
}

static bool read_some(struct feed *feed, struct error *err) {
    if (!wait_for_writer(feed, err))
        return false;
    size_t size = feed->bytes.size;
    size_t room = PORTION - size % PORTION;
    ssize_t got = read(feed->source.fd, buffer_extend(&feed->bytes, room), room);
    buffer_truncate(&feed->bytes, size + (got > 0 ? got : 0));
    if (got < 0 && errno != EINTR && errno != EAGAIN)
        return error_errno(err, "cannot read standard input");
    feed->has_ended = got == 0;
    return feed->bytes.size <= FEED_MAX_SIZE ||
           error_set(err, "the command reads more than the limit of %llu bytes of standard input",
                     FEED_MAX_SIZE);
}

bool feed_read(struct feed *feed, uint64_t end, const struct buffer **out, struct error *err) {
    *out = &feed->bytes;
    while (!feed->has_ended && (feed->bytes.size < end || feed->bytes.size % PORTION))
        if (!read_some(feed, err))
            return false;
    return true;
}

bool feed_close(struct feed *feed, const struct store *store, struct digest *out,
                struct error *err) {
    if (!feed->is_stored) {
        feed->has_ended = true;
        if (!blob_put(store, feed->bytes.data, feed->bytes.size, &feed->blob, err))
            return false;
        feed->is_stored = true;
    }
    *out = feed->blob;
    return true;
}
