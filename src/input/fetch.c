#include "input/fetch.h"

#include "base/file.h"
#include "input/download.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCHEME_CHARACTERS "abcdefghijklmnopqrstuvwxyz+"
#define LOCAL_PREFIX "file://"

enum { PIECE_SIZE = 1 << 16 };

struct copy {
    int fd;
    struct rwd_progress progress;
    uint8_t start[sizeof(struct rwd_header)];
    struct rwd_header header; /* once `start` is full */
    uint64_t size;
};

static bool copy_piece(void *context, const void *data, size_t size, struct error *err) {
    struct copy *copy = context;
    if (copy->size < sizeof copy->start) {
        size_t room = sizeof copy->start - copy->size;
        memcpy(copy->start + copy->size, data, size < room ? size : room);
        if (size >= room && !rwd_read_header(&copy->header, copy->start, sizeof copy->start, err))
            return false;
    }
    copy->size += size;
    if (copy->size >= sizeof copy->start && copy->size > copy->header.size)
        return error_set(err,
                         "it is oversized or damaged: it goes on past the %" PRIu64
                         " bytes that its header says",
                         copy->header.size);
    if (copy->progress.report)
        copy->progress.report(copy->progress.context, copy->size);
    return file_write_fd(copy->fd, "its temporary copy", data, size, err) ||
           error_hint(err, "set TMPDIR to a directory with room for it");
}

static bool copy_stream(struct copy *copy, int stream, struct error *err) {
    AUTO_FREE uint8_t *piece = memory_new(PIECE_SIZE, 1);
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(stream, piece, PIECE_SIZE))) != 0;) {
        if (got < 0)
            return error_errno(err, "cannot read it");
        if (!copy_piece(copy, piece, (size_t)got, err))
            return false;
    }
    return true;
}

static bool starts_with(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static bool fetch_local(int *fd, const char *path, struct copy *copy, struct error *err) {
    AUTO_CLOSE int source = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                   : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (source < 0 || fstat(source, &status) != 0)
        return error_errno(err, "cannot open it");
    if (S_ISREG(status.st_mode)) {
        *fd = source;
        source = -1;
        return true;
    }
    if (!file_open_temporary(fd, NULL, err))
        return false;
    copy->fd = *fd;
    return copy_stream(copy, source, err);
}

bool fetch_rwd(int *fd, const char *source, struct rwd_progress progress, struct error *err) {
    struct copy copy = {.progress = progress};
    *fd = -1;
    if (starts_with(source, LOCAL_PREFIX))
        return fetch_local(fd, source + strlen(LOCAL_PREFIX), &copy, err);
    if (starts_with(source, "http://") || starts_with(source, "https://")) {
        if (!file_open_temporary(fd, NULL, err))
            return false;
        copy.fd = *fd;
        return download(source, copy_piece, &copy, err);
    }
    if (starts_with(source + strspn(source, SCHEME_CHARACTERS), "://"))
        return error_set(err, "only http and https URLs can be downloaded");
    return fetch_local(fd, source, &copy, err);
}
