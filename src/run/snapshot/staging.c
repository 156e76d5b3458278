#include "run/snapshot/staging.h"

#include "machine/parts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PAGES_IN_MEMORY = 4096, PAGES_PER_READ = 64, PAGES_PER_WRITE = 512 };
_Static_assert(PAGES_IN_MEMORY % PAGES_PER_READ == 0, "a read starts where the memory ends");

static off_t overflow_offset(size_t index) {
    return (off_t)(index - PAGES_IN_MEMORY) * ENGINE_PAGE_SIZE;
}

static bool write_overflow(struct staging *staging, const struct machine *machine,
                           const uint64_t *numbers, struct error *err) {
    for (size_t first = PAGES_IN_MEMORY; first < staging->count; first += PAGES_PER_WRITE) {
        struct iovec pages[PAGES_PER_WRITE];
        int count = 0;
        for (; count < PAGES_PER_WRITE && first + count < staging->count; count++)
            pages[count] = (struct iovec){(void *)machine_page(machine, numbers[first + count]),
                                          ENGINE_PAGE_SIZE};
        if (pwritev(staging->overflow.fd, pages, count, overflow_offset(first)) !=
            (ssize_t)count * ENGINE_PAGE_SIZE)
            return error_set(err, "cannot write all of %s", staging->overflow.temporary_path);
    }
    return true;
}

bool staging_fill(struct staging *staging, const struct store *store, const struct machine *machine,
                  const uint64_t *numbers, size_t count, struct error *err) {
    if (!staging->memory)
        staging->memory = memory_new(PAGES_IN_MEMORY, ENGINE_PAGE_SIZE);
    staging->count = count;
    staging->next = 0;
    for (size_t i = 0; i < count && i < PAGES_IN_MEMORY; i++)
        memcpy(staging->memory + i * ENGINE_PAGE_SIZE, machine_page(machine, numbers[i]),
               ENGINE_PAGE_SIZE);
    return count <= PAGES_IN_MEMORY ||
           ((staging->overflow.temporary_path || store_begin(store, &staging->overflow, err)) &&
            write_overflow(staging, machine, numbers, err));
}

bool staging_next(struct staging *staging, const uint8_t **page, struct error *err) {
    size_t index = staging->next++;
    size_t slot = index < PAGES_IN_MEMORY ? index : index % PAGES_PER_READ;
    *page = staging->memory + slot * ENGINE_PAGE_SIZE;
    if (index < PAGES_IN_MEMORY || slot > 0)
        return true;
    size_t left = staging->count - index;
    size_t size = (left < PAGES_PER_READ ? left : PAGES_PER_READ) * ENGINE_PAGE_SIZE;
    return pread(staging->overflow.fd, staging->memory, size, overflow_offset(index)) ==
               (ssize_t)size ||
           error_set(err, "cannot read all of %s", staging->overflow.temporary_path);
}

void staging_free(struct staging *staging) {
    free(staging->memory);
    pending_file_discard(&staging->overflow);
    *staging = (struct staging){0};
}
