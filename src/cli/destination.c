#include "cli/destination.h"

#include "base/units.h"
#include "cli/print.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STANDARD_OUTPUT "-"

enum { PIECE_SIZE = 1 << 16 };

static bool open_beside(struct destination *out, struct error *err) {
    AUTO_FREE char *target = realpath(out->path, NULL);
    AUTO_FREE char *copy = memory_copy_string(target ? target : out->path);
    if (!pending_file_open(&out->pending, dirname(copy), err))
        return false;
    out->fd = out->pending.fd;
    return true;
}

bool destination_open(struct destination *out, struct session *session,
                      const struct arguments *arguments, const char *default_path,
                      struct error *err) {
    const char *path = arguments_value(arguments, "output");
    *out = (struct destination){.path = memory_copy_string(path ? path : default_path), .fd = -1};
    bool to_standard_output = strcmp(out->path, STANDARD_OUTPUT) == 0;
    struct stat status;
    bool exists = !to_standard_output && stat(out->path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode)) {
        char *inside = memory_format("%s/%s", out->path, default_path);
        free(out->path);
        out->path = inside;
        exists = false;
    }
    if (to_standard_output && (isatty(STDOUT_FILENO) || arguments_has(arguments, "json")))
        return error_set(err, "-o - writes a binary file, so not to a terminal or with --json");
    out->is_stream = to_standard_output || (exists && !S_ISREG(status.st_mode));
    return session_start(session, arguments, err) &&
           (out->is_stream ? file_open_temporary(&out->fd, NULL, err) : open_beside(out, err));
}

static bool report(void *stop, uint64_t bytes) {
    char text[UNITS_TEXT_SIZE];
    print_progress("packing: %s", units_describe_size(bytes, text));
    return !stop_requested(stop);
}

struct rwd_progress destination_progress(struct session *session) {
    return (struct rwd_progress){report, &session->stop};
}

static bool pour(const struct destination *destination, struct error *err) {
    const char *path = destination->path;
    AUTO_CLOSE int stream =
        strcmp(path, STANDARD_OUTPUT) == 0 ? dup(STDOUT_FILENO) : open(path, O_WRONLY | O_CLOEXEC);
    AUTO_FREE uint8_t *piece = memory_new(PIECE_SIZE, 1);
    if (stream < 0)
        return error_errno(err, "cannot open %s", path);
    for (off_t done = 0;;) {
        ssize_t got = pread(destination->fd, piece, PIECE_SIZE, done);
        if (got <= 0)
            return got == 0 || error_errno(err, "cannot write %s", path);
        if (!file_write_fd(stream, path, piece, (size_t)got, err))
            return false;
        done += got;
    }
}

bool destination_commit(struct destination *destination, uint64_t *size, struct error *err) {
    AUTO_FREE char *target = realpath(destination->path, NULL);
    *size = (uint64_t)lseek(destination->fd, 0, SEEK_END);
    if (destination->is_stream)
        return pour(destination, err);
    return pending_file_commit(&destination->pending, target ? target : destination->path, true,
                               err);
}

void destination_free(struct destination *destination) {
    if (destination->is_stream)
        file_close_at(&destination->fd);
    pending_file_discard(&destination->pending);
    free(destination->path);
    *destination = (struct destination){0};
}

bool destination_explain(struct error *err) {
    if (err->code == ENOSPC || err->code == EDQUOT)
        error_hint(err, "free some space, or choose another place with -o");
    if (err->code == ECANCELED)
        error_set(err, "interrupted, so nothing was written");
    return false;
}
