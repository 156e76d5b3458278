/* Holds copies of a keyframe's pages until they are stored, so that the guest can go on meanwhile.
 * The first few megabytes are kept in memory and the rest in a file, which bounds the memory
 * used. */
#pragma once

#include "machine/machine.h"
#include "store/store.h"

/* A zeroed one is empty. */
struct staging {
    uint8_t *memory;
    struct pending_file overflow;
    size_t count, next;
};

/* Replaces what it holds with these pages of the machine, whose numbers rise. */
bool staging_fill(struct staging *staging, const struct store *store, const struct machine *machine,
                  const uint64_t *numbers, size_t count, struct error *err);
/* Gives them back in order. Each is good until the next call. */
bool staging_next(struct staging *staging, const uint8_t **page, struct error *err);
void staging_free(struct staging *staging);
