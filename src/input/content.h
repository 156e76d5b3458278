/* Locates a regular file's bytes until the image is written. They are in a file on the host, or in
 * a part of the spool that an archive was unpacked to. */
#pragma once

#include "base/digest.h"
#include "base/error.h"
#include "base/memory.h"

#include <sys/stat.h>

/* What stat says of a file, as far as it changes when the file does. It has no padding. */
struct file_version {
    uint64_t device;
    uint64_t inode;
    int64_t size;
    struct timespec mtime;
    struct timespec ctime;
};

struct file_version file_version_of(const struct stat *status);
/* For a file that is about to be read: has any later change give it another version, even one
 * through a shared mapping that is open now. That takes a file system with a disk or a server. */
void file_version_arm(const struct file_version *version, int fd);
/* Fails, with EAGAIN as the error's code, unless `fd` is still at that version. */
bool file_version_check(const struct file_version *version, int fd, const char *path,
                        struct error *err);

/* Sets the error from errno for a file in a root directory, with advice if it is one of rights. */
bool content_unreadable(const char *path, struct error *err);

struct content {
    uint64_t size;
    char *path;        /* owned; NULL for a part of the spool */
    uint64_t checksum; /* as in its scan_entry */
    union {
        struct file_version version; /* of `path` */
        uint64_t spool_offset;
    };
};

void content_free(struct content *content);

struct content_reader {
    const struct content *content;
    int fd;
    uint64_t base;
};

#define AUTO_CONTENT_READER CLEANUP(content_close)

/* `spool` is borrowed. The reader must be closed even if this fails. */
bool content_open(struct content_reader *out, const struct content *content, int spool,
                  struct error *err);
/* Everything from `offset` to the result is zeros. It is only a hint, as hosts differ in what they
 * know of holes: what follows may be zeros too. */
uint64_t content_skip_holes(const struct content_reader *reader, uint64_t offset);
bool content_read(const struct content_reader *reader, uint64_t offset, void *data, size_t size,
                  struct error *err);
/* Confirms that what was read belongs to one version of the file. */
bool content_confirm(const struct content_reader *reader, struct error *err);
void content_close(struct content_reader *reader);
