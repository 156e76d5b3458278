/* Writes the entries, index and header of a .rwd file. */
#include "store/rwd.h"

#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum {
    COMPRESSION_LEVEL = 3,
    PIECE_SIZE = 1 << 20,
    MAX_WORKERS = 8,
};

struct packer {
    struct rwd_writer *writer;
    ZSTD_CCtx *zstd;
    uint8_t *room; /* PIECE_SIZE bytes */
    struct hasher stored;
    uint64_t stored_size;
};

static void packer_free(struct packer *packer) {
    ZSTD_freeCCtx(packer->zstd);
    memory_free_at(&packer->room);
}

static bool seek_to(const struct rwd_writer *writer, uint64_t offset, struct error *err) {
    return lseek(writer->fd, (off_t)offset, SEEK_SET) >= 0 ||
           error_errno(err, "cannot write %s", writer->name);
}

static bool emit(struct packer *packer, const void *data, size_t size, struct error *err) {
    hasher_add(&packer->stored, data, size);
    packer->stored_size += size;
    return file_write_fd(packer->writer->fd, packer->writer->name, data, size, err);
}

static bool compress_piece(struct packer *packer, ZSTD_inBuffer piece, bool last,
                           struct error *err) {
    for (size_t left = 1; last ? left > 0 : piece.pos < piece.size;) {
        ZSTD_outBuffer out = {packer->room, PIECE_SIZE, 0};
        left =
            ZSTD_compressStream2(packer->zstd, &out, &piece, last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(left))
            return error_set(err, "cannot compress %s: %s", packer->writer->name,
                             ZSTD_getErrorName(left));
        if (!emit(packer, out.dst, out.pos, err))
            return false;
    }
    return true;
}

/* With frames that zstd skips. */
static bool pad(struct packer *packer, uint64_t size, struct error *err) {
    while (packer->stored_size * RWD_MAX_EXPANSION < size) {
        uint64_t missing = size / RWD_MAX_EXPANSION - packer->stored_size;
        const uint32_t frame[] = {ZSTD_MAGIC_SKIPPABLE_START,
                                  missing < PIECE_SIZE ? missing : PIECE_SIZE};
        memset(packer->room, 0, frame[1]);
        if (!emit(packer, frame, sizeof frame, err) || !emit(packer, packer->room, frame[1], err))
            return false;
    }
    return true;
}

static bool report(struct rwd_writer *writer, size_t size, struct error *err) {
    writer->handled += size;
    if (!writer->progress.report ||
        writer->progress.report(writer->progress.context, writer->handled))
        return true;
    errno = ECANCELED;
    return error_errno(err, "cannot write %s", writer->name);
}

static ZSTD_CCtx *start_compressor(size_t size) {
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    long workers = sysconf(_SC_NPROCESSORS_ONLN);
    if (!zstd)
        return NULL;
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    /* The bytes are the same for any number of workers from one up. */
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_nbWorkers, workers < MAX_WORKERS ? workers : MAX_WORKERS);
    ZSTD_CCtx_setPledgedSrcSize(zstd, size);
    return zstd;
}

static bool give_whole(void *whole, const uint8_t **data, size_t *size, struct error *err UNUSED) {
    *data = ((const ZSTD_inBuffer *)whole)->src;
    *size = ((const ZSTD_inBuffer *)whole)->size;
    return true;
}

bool rwd_add(struct rwd_writer *writer, const char *kind, uint32_t flags, const void *data,
             size_t size, struct digest *content, struct error *err) {
    struct rwd_source source = {give_whole, &(ZSTD_inBuffer){data, size, 0}};
    return rwd_add_from(writer, kind, flags, source, size, content, err);
}

bool rwd_add_from(struct rwd_writer *writer, const char *kind, uint32_t flags,
                  struct rwd_source source, size_t size, struct digest *content,
                  struct error *err) {
    if (size > RWD_MAX_SIZE || writer->index.size == RWD_MAX_ENTRIES * sizeof(struct rwd_entry))
        return error_set(err, "%s would be over the limits of a .rwd file", writer->name);
    CLEANUP(packer_free)
    struct packer packer = {writer, start_compressor(size), .room = memory_new(PIECE_SIZE, 1)};
    if (!packer.zstd)
        return error_set(err, "there is too little memory to compress %s", writer->name);
    if (!seek_to(writer, sizeof(struct rwd_header) + writer->stored_size, err))
        return false;
    struct hasher hasher;
    hasher_init(&hasher);
    hasher_init(&packer.stored);
    const uint8_t *data = NULL;
    for (size_t done = 0, left = 0; done < size;) {
        if (left == 0 && !source.next(source.context, &data, &left, err))
            return false;
        size_t length = left < PIECE_SIZE ? left : PIECE_SIZE;
        ZSTD_inBuffer piece = {data, length, 0};
        hasher_add(&hasher, piece.src, length);
        if (!compress_piece(&packer, piece, false, err) || !report(writer, length, err))
            return false;
        done += length;
        data += length;
        left -= length;
    }
    if (!compress_piece(&packer, (ZSTD_inBuffer){0}, true, err) || !pad(&packer, size, err))
        return false;

    *content = hasher_finish(&hasher);
    struct rwd_entry entry = {
        .flags = flags,
        .size = size,
        .stored_size = packer.stored_size,
        .content = *content,
        .stored = hasher_finish(&packer.stored),
    };
    strncpy(entry.kind, kind, sizeof entry.kind - 1);
    buffer_append(&writer->index, &entry, sizeof entry);
    writer->stored_size += entry.stored_size;
    return true;
}

bool rwd_finish(struct rwd_writer *writer, uint32_t flags, struct error *err) {
    const struct buffer *index = &writer->index;
    struct rwd_header header = {
        .magic = RWD_MAGIC,
        .version = RWD_VERSION,
        .flags = flags,
        .size = sizeof header + writer->stored_size + index->size,
        .entry_count = BUFFER_COUNT(index, struct rwd_entry),
    };
    if (header.size > RWD_MAX_SIZE)
        return error_set(err, "%s would be over the limits of a .rwd file", writer->name);
    header.checksum = rwd_checksum(&header, (const struct rwd_entry *)index->data);
    return seek_to(writer, header.size - index->size, err) &&
           file_write_fd(writer->fd, writer->name, index->data, index->size, err) &&
           seek_to(writer, 0, err) &&
           file_write_fd(writer->fd, writer->name, &header, sizeof header, err);
}

void rwd_writer_free(struct rwd_writer *writer) {
    buffer_free(&writer->index);
}
