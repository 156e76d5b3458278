/* The container of a .rwd file, which docs/internals/formats.md describes:
 *
 *     header | entry's stored bytes... | index
 *
 * It has no file names: an entry is a kind and the hash of its contents. Every byte is under a
 * checksum, and reading takes little memory and time in proportion to the file's size, whoever
 * made it. What the entries mean is for share/share.h. */
#pragma once

#include "base/buffer.h"
#include "base/digest.h"
#include "base/error.h"

/* As in PNG, a transfer that strips the top bit or changes line ends spoils it. */
#define RWD_MAGIC "\x89RWD\r\n\x1a\n"
#define RWD_MAX_SIZE (1ULL << 36) /* of the file, and of each entry's contents */

enum {
    RWD_VERSION = 1,
    RWD_MAGIC_SIZE = 8,
    RWD_KIND_SIZE = 12,
    RWD_MAX_ENTRIES = 1 << 16,
    /* A writer pads an entry that would unpack to more than this many times its stored size. */
    RWD_MAX_EXPANSION = 256,
    RWD_MAX_WINDOW_LOG = 23,
};

enum { RWD_REPLAYABLE = 1 << 0 };     /* a flag of the header */
enum { RWD_ENTRY_OPTIONAL = 1 << 0 }; /* a reader that does not know the kind passes over it */

struct rwd_header {
    char magic[RWD_MAGIC_SIZE];
    uint32_t version, flags;
    uint64_t size; /* of the whole file */
    uint64_t entry_count;
    struct digest checksum; /* of the fields above, and then the index */
};

struct rwd_entry {
    char kind[RWD_KIND_SIZE]; /* text, padded with at least one NUL */
    uint32_t flags;
    uint64_t size, stored_size;
    struct digest content, stored;
};

struct digest rwd_checksum(const struct rwd_header *header, const struct rwd_entry *index);

/* Told how many bytes of contents have been handled. Returning false gives up, with ECANCELED. */
struct rwd_progress {
    bool (*report)(void *context, uint64_t bytes); /* may be NULL */
    void *context;
};

/* The caller fills in the first three fields and zeroes the rest. */
struct rwd_writer {
    int fd; /* an empty file, which stays the caller's */
    const char *name;
    struct rwd_progress progress;
    struct buffer index;
    uint64_t stored_size, handled;
};

#define AUTO_RWD_WRITER CLEANUP(rwd_writer_free)

/* *content gets the hash of the bytes as they were written. */
bool rwd_add(struct rwd_writer *writer, const char *kind, uint32_t flags, const void *data,
             size_t size, struct digest *content, struct error *err);

/* Gives the next bytes, which stay good until it is asked again. */
struct rwd_source {
    bool (*next)(void *context, const uint8_t **data, size_t *size, struct error *err);
    void *context;
};

/* The same for contents that are not in one place, and come to exactly `size`. */
bool rwd_add_from(struct rwd_writer *writer, const char *kind, uint32_t flags,
                  struct rwd_source source, size_t size, struct digest *content, struct error *err);
bool rwd_finish(struct rwd_writer *writer, uint32_t flags, struct error *err);
void rwd_writer_free(struct rwd_writer *writer);

/* A zeroed one is empty. The entries fill the file between the header and the index. */
struct rwd {
    int fd;
    struct rwd_header header;
    struct rwd_entry *entries;
    uint64_t *offsets;
};

#define AUTO_RWD CLEANUP(rwd_free)

/* Judges a file by its first bytes, of which there may be too few. Messages call the file "it". */
bool rwd_read_header(struct rwd_header *out, const void *data, size_t size, struct error *err);

/* Checks the header and the index. `fd` stays the caller's, who releases *out in any case. */
bool rwd_open(struct rwd *out, int fd, struct error *err);
void rwd_free(struct rwd *archive);

typedef bool rwd_sink(void *context, const void *data, size_t size, struct error *err);

/* Gives `sink`, unless that is NULL, an entry's contents piece by piece. They can be trusted only
 * once this has succeeded. `what` names the entry in messages. */
bool rwd_extract(const struct rwd *archive, size_t index, const char *what, rwd_sink *sink,
                 void *context, struct error *err);
