/* Opens a .rwd file, validates its header and index, and extracts its entries. */
#include "store/rwd.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#define COPY_AGAIN "copy or download it again, or have it exported again"

enum { PIECE_SIZE = 128 << 10, GIB_SHIFT = 30 };

struct digest rwd_checksum(const struct rwd_header *header, const struct rwd_entry *index) {
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_add(&hasher, header, offsetof(struct rwd_header, checksum));
    hasher_add(&hasher, index, header->entry_count * sizeof *index);
    return hasher_finish(&hasher);
}

static bool damaged(const char *part, const char *fault, struct error *err) {
    error_set(err, "it is damaged: its %s %s", part, fault);
    return error_hint(err, COPY_AGAIN);
}

bool rwd_read_header(struct rwd_header *out, const void *data, size_t size, struct error *err) {
    if (size == 0)
        return error_set(err, "it is empty");
    if (memcmp(data, RWD_MAGIC, size < RWD_MAGIC_SIZE ? size : RWD_MAGIC_SIZE) != 0) {
        error_set(err, "it is not a .rwd file of this program, or its start is damaged");
        return error_hint(err, "`rewind export` makes one");
    }
    if (size < sizeof *out) {
        error_set(err, "it is truncated inside its header");
        return error_hint(err, COPY_AGAIN);
    }
    memcpy(out, data, sizeof *out);
    if (out->version > RWD_VERSION) {
        error_set(err, "it has format version %" PRIu32 ", which is newer than this release's %d",
                  out->version, RWD_VERSION);
        return error_hint(err, "upgrade Rewind; if there is no newer one, the file is damaged");
    }
    if (out->size > RWD_MAX_SIZE || out->entry_count > RWD_MAX_ENTRIES)
        return error_set(err, "it is oversized or damaged: the limits are %llu GiB and %d entries",
                         RWD_MAX_SIZE >> GIB_SHIFT, RWD_MAX_ENTRIES);
    if (out->version == 0 || out->size < sizeof *out + out->entry_count * sizeof(struct rwd_entry))
        return damaged("header", "makes no sense", err);
    return true;
}

static bool read_exactly(int fd, void *out, size_t size, uint64_t offset, struct error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(fd, (uint8_t *)out + done, size - done, (off_t)(offset + done)));
        if (got < 0)
            return error_errno(err, "cannot read it");
        if (got == 0)
            return error_set(err, "it was truncated while it was being read");
        done += (size_t)got;
    }
    return true;
}

static bool check_size(uint64_t actual, uint64_t promised, struct error *err) {
    if (actual == promised)
        return true;
    error_set(err, "it is %s or damaged: it has %" PRIu64 " bytes, and its header says %" PRIu64,
              actual < promised ? "truncated" : "oversized", actual, promised);
    return error_hint(err, COPY_AGAIN);
}

static bool place_entries(struct rwd *archive, uint64_t end, struct error *err) {
    uint64_t offset = sizeof archive->header;
    for (size_t i = 0; i < archive->header.entry_count; i++) {
        const struct rwd_entry *entry = &archive->entries[i];
        if (entry->stored_size > end - offset || entry->kind[RWD_KIND_SIZE - 1] != '\0')
            return damaged("index", "makes no sense", err);
        if (entry->size > RWD_MAX_SIZE || entry->size > entry->stored_size * RWD_MAX_EXPANSION)
            return error_set(err,
                             "it is oversized: an entry of %" PRIu64 " bytes would unpack to "
                             "%" PRIu64 ", and the limits are %d times its size and %llu GiB",
                             entry->stored_size, entry->size, RWD_MAX_EXPANSION,
                             RWD_MAX_SIZE >> GIB_SHIFT);
        archive->offsets[i] = offset;
        offset += entry->stored_size;
    }
    return offset == end || damaged("index", "makes no sense", err);
}

bool rwd_open(struct rwd *out, int fd, struct error *err) {
    *out = (struct rwd){.fd = fd};
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_errno(err, "cannot read it");
    uint8_t start[sizeof out->header];
    uint64_t size = (uint64_t)status.st_size;
    size_t start_size = size < sizeof start ? size : sizeof start;
    if (!read_exactly(fd, start, start_size, 0, err) ||
        !rwd_read_header(&out->header, start, start_size, err) ||
        !check_size(size, out->header.size, err))
        return false;

    size_t index_size = out->header.entry_count * sizeof *out->entries;
    out->entries = memory_new(out->header.entry_count, sizeof *out->entries);
    out->offsets = memory_new(out->header.entry_count, sizeof *out->offsets);
    if (!read_exactly(fd, out->entries, index_size, size - index_size, err))
        return false;
    struct digest checksum = rwd_checksum(&out->header, out->entries);
    if (!digest_equal(&checksum, &out->header.checksum))
        return damaged("header or index", "does not match its checksum", err);
    return place_entries(out, size - index_size, err);
}

void rwd_free(struct rwd *archive) {
    free(archive->entries);
    free(archive->offsets);
    *archive = (struct rwd){0};
}

struct unpacker {
    const char *what;
    rwd_sink *sink;
    void *context;
    ZSTD_DCtx *zstd;
    uint8_t *stored, *room; /* PIECE_SIZE bytes each */
    struct hasher content;
    uint64_t left; /* of the contents that the index promises */
    bool in_frame;
};

static void unpacker_free(struct unpacker *unpacker) {
    ZSTD_freeDCtx(unpacker->zstd);
    free(unpacker->stored);
    free(unpacker->room);
}

static bool unpack_piece(struct unpacker *unpacker, size_t size, struct error *err) {
    ZSTD_inBuffer in = {unpacker->stored, size, 0};
    for (bool more = true; more;) {
        ZSTD_outBuffer out = {unpacker->room, PIECE_SIZE, 0};
        size_t result = ZSTD_decompressStream(unpacker->zstd, &out, &in);
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
            return error_set(err, "there is too little memory to unpack its %s", unpacker->what);
        if (ZSTD_isError(result))
            return damaged(unpacker->what, "cannot be unpacked", err);
        if (out.pos > unpacker->left)
            return damaged(unpacker->what, "unpacks to more than its stated size", err);
        unpacker->left -= out.pos;
        unpacker->in_frame = result != 0;
        hasher_add(&unpacker->content, out.dst, out.pos);
        if (unpacker->sink && !unpacker->sink(unpacker->context, out.dst, out.pos, err))
            return false;
        more = in.pos < in.size || (unpacker->in_frame && out.pos == out.size);
    }
    return true;
}

bool rwd_extract(const struct rwd *archive, size_t index, const char *what, rwd_sink *sink,
                 void *context, struct error *err) {
    const struct rwd_entry *entry = &archive->entries[index];
    CLEANUP(unpacker_free)
    struct unpacker unpacker = {
        .what = what,
        .sink = sink,
        .context = context,
        .zstd = ZSTD_createDCtx(),
        .stored = memory_resize(NULL, PIECE_SIZE, 1),
        .room = memory_resize(NULL, PIECE_SIZE, 1),
        .left = entry->size,
    };
    if (!unpacker.zstd)
        return error_set(err, "there is too little memory to unpack its %s", what);
    ZSTD_DCtx_setParameter(unpacker.zstd, ZSTD_d_windowLogMax, RWD_MAX_WINDOW_LOG);
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_init(&unpacker.content);
    for (uint64_t done = 0; done < entry->stored_size;) {
        uint64_t left = entry->stored_size - done;
        size_t size = left < PIECE_SIZE ? left : PIECE_SIZE;
        if (!read_exactly(archive->fd, unpacker.stored, size, archive->offsets[index] + done,
                          err) ||
            !unpack_piece(&unpacker, size, err))
            return false;
        hasher_add(&hasher, unpacker.stored, size);
        done += size;
    }
    struct digest stored = hasher_finish(&hasher);
    struct digest content = hasher_finish(&unpacker.content);
    return (unpacker.left == 0 && !unpacker.in_frame && digest_equal(&stored, &entry->stored) &&
            digest_equal(&content, &entry->content)) ||
           damaged(what, "does not match its checksum", err);
}
