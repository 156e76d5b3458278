/* Reading and mapping whole files, writing them atomically, and normalizing paths. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define AUTO_CLOSE CLEANUP(file_close_at)
void file_close_at(const int *fd);

/* Appends everything that `fd` or `path` holds to *out, refusing more than `limit` bytes. */
bool file_read_fd(int fd, const char *name, size_t limit, struct buffer *out, struct error *err);
bool file_read(const char *path, size_t limit, struct buffer *out, struct error *err);
bool file_write_fd(int fd, const char *name, const void *data, size_t size, struct error *err);

/* Creates `path` and any missing parents. */
bool file_make_directories(const char *path, struct error *err);

/* Whether other hosts may have it too. Their locks cannot always be seen from here. */
bool file_is_on_network(const char *path);

struct file_total {
    uint64_t count, bytes;
};

/* Adds the file to *total, if there is one, and removes it unless this is a dry run. */
bool file_remove(const char *path, bool dry_run, struct file_total *total, struct error *err);

/* A read-only view of a file. A zeroed one is empty. */
struct mapped_file {
    const uint8_t *data;
    size_t size;
};

bool file_map(struct mapped_file *out, const char *path, struct error *err);
bool file_map_fd(struct mapped_file *out, int fd, const char *name, struct error *err);
/* Gives back the resident memory that reading has taken. The view stays good. */
void file_evict(const struct mapped_file *file);
void file_unmap(struct mapped_file *file);

/* A file being written, which gets its name only when it is complete. A zeroed one is unused. */
struct pending_file {
    int fd;
    char *temporary_path;
};

#define AUTO_PENDING CLEANUP(pending_file_discard)

/* `directory` must be on the same file system as the final name. */
bool pending_file_open(struct pending_file *out, const char *directory, struct error *err);
/* With `durable`, the contents reach the disk before the name does. */
bool pending_file_commit(struct pending_file *file, const char *path, bool durable,
                         struct error *err);
/* Does nothing after a commit. */
void pending_file_discard(struct pending_file *file);
/* Removes what killed processes left pending in `directory`, and nothing that is being written.
 * It tells them apart by their locks, so the first does nothing on a network file system. */
void pending_file_sweep(const char *directory);
void pending_file_collect(const char *directory, bool dry_run, struct file_total *total);

/* A file without a name, whose space is freed however the process ends. With `directory` NULL it is
 * in $TMPDIR. The caller closes *fd. */
bool file_open_temporary(int *fd, const char *directory, struct error *err);

/* Replaces `path` in one durable step. */
bool file_write(const char *path, const void *data, size_t size, struct error *err);

/* Resolves "." and ".." by the text alone and drops the leading "/", so that the result never leads
 * out of where it starts. It is empty if nothing is left. The caller frees it. */
char *file_confine_path(const char *path);
