#include "input/content.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

/* Linux writes a changed page back within a minute, unless it is told otherwise. */
enum { MAX_DIRTY_SECONDS = 24 * 60 * 60 };

struct file_version file_version_of(const struct stat *status) {
    return (struct file_version){status->st_dev, status->st_ino, status->st_size, status->st_mtim,
                                 status->st_ctim};
}

static bool changed(const char *path, struct error *err) {
    error_set(err, "%s changed while it was being read", path);
    err->code = EAGAIN;
    return error_hint(err, "stop whatever writes to it, or move it out of the root");
}

bool file_version_check(const struct file_version *version, int fd, const char *path,
                        struct error *err) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_errno(err, "cannot read %s", path);
    struct file_version now = file_version_of(&status);
    return memcmp(&now, version, sizeof now) == 0 || changed(path, err);
}

/* Only the first store to a mapped page sets the file's times, and the next does so only once the
 * page has begun to be written back. An overlay passes advice on, but not sync_file_range(). */
void file_version_arm(const struct file_version *version, int fd) {
    struct statfs file_system;
    if (version->ctime.tv_sec < time(NULL) - MAX_DIRTY_SECONDS)
        return;
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
    if (fstatfs(fd, &file_system) == 0 && file_system.f_type == OVERLAYFS_SUPER_MAGIC)
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

bool content_unreadable(const char *path, struct error *err) {
    error_errno(err, "cannot read %s", path);
    if (err->code == EACCES)
        error_hint(err, "make it readable, or give a tar instead: sudo tar -C DIR -c . > root.tar");
    return false;
}

void content_free(struct content *content) {
    free(content->path);
    content->path = NULL;
}

bool content_open(struct content_reader *out, const struct content *content, int spool,
                  struct error *err) {
    if (!content->path) {
        *out = (struct content_reader){content, spool, content->spool_offset};
        return true;
    }
    /* Since it was listed, it may have become a link, or a pipe that would never open. */
    int fd = open(content->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    *out = (struct content_reader){content, fd, 0};
    if (fd < 0)
        return content_unreadable(content->path, err);
    file_version_arm(&content->version, fd);
    return true;
}

uint64_t content_skip_holes(const struct content_reader *reader, uint64_t offset) {
    off_t data = lseek(reader->fd, (off_t)(reader->base + offset), SEEK_DATA);
    if (data >= 0)
        return (uint64_t)data - reader->base;
    return errno == ENXIO ? reader->content->size : offset;
}

bool content_read(const struct content_reader *reader, uint64_t offset, void *data, size_t size,
                  struct error *err) {
    const char *name = reader->content->path ? reader->content->path : "the unpacked archive";
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(reader->fd, (uint8_t *)data + done, size - done,
                                               (off_t)(reader->base + offset + done)));
        if (got < 0)
            return error_errno(err, "cannot read %s", name);
        if (got == 0)
            return changed(name, err);
        done += (size_t)got;
    }
    return true;
}

bool content_confirm(const struct content_reader *reader, struct error *err) {
    const struct content *content = reader->content;
    return !content->path || file_version_check(&content->version, reader->fd, content->path, err);
}

void content_close(struct content_reader *reader) {
    if (reader->content && reader->content->path && reader->fd >= 0)
        close(reader->fd);
    *reader = (struct content_reader){0};
}
