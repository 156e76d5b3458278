#include "input/cache/sums.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t sums_size_for(uint64_t size) {
    return (size + SUMS_BLOCK_SIZE - 1) / SUMS_BLOCK_SIZE * SUM_SIZE;
}

static uint64_t sum_at(const uint8_t *data, size_t size, size_t at) {
    return XXH3_64bits(data + at, size - at < SUMS_BLOCK_SIZE ? size - at : SUMS_BLOCK_SIZE);
}

void sums_append(struct buffer *sums, const uint8_t *data, size_t size) {
    for (size_t at = 0; at < size; at += SUMS_BLOCK_SIZE)
        buffer_append(sums, &(uint64_t){sum_at(data, size, at)}, SUM_SIZE);
}

bool sums_match(const uint8_t *sums, const uint8_t *data, size_t size) {
    for (size_t at = 0; at < size; at += SUMS_BLOCK_SIZE, sums += SUM_SIZE)
        if (memcmp(sums, &(uint64_t){sum_at(data, size, at)}, SUM_SIZE) != 0)
            return false;
    return true;
}

bool sums_are_stored(const char *path, uint64_t size) {
    struct stat status;
    return stat(path, &status) == 0 && (uint64_t)status.st_size == sums_size_for(size);
}

void sums_save(const char *path, const struct buffer *sums) {
    AUTO_FREE char *copy = memory_copy_string(path);
    const char *directory = dirname(copy);
    AUTO_PENDING struct pending_file file = {0};
    struct error ignored;
    if (file_make_directories(directory, &ignored) &&
        pending_file_open(&file, directory, &ignored) &&
        file_write_fd(file.fd, path, sums->data, sums->size, &ignored))
        pending_file_commit(&file, path, false, &ignored);
}
