/* A set of the bytes of one page. */
#pragma once

#include "engine/x86.h"

struct byte_set {
    uint64_t words[PAGE_BYTES / 64];
};

/* The bits of one word that lie in [start, end), which must overlap it. */
static inline uint64_t byte_set_mask(unsigned word, unsigned start, unsigned end) {
    uint64_t from_start = start > word * 64 ? UINT64_MAX << start % 64 : UINT64_MAX;
    return end < (word + 1) * 64 ? from_start & ~(UINT64_MAX << end % 64) : from_start;
}

static inline void byte_set_add(struct byte_set *set, unsigned start, unsigned size) {
    for (unsigned word = start / 64; word * 64 < start + size; word++)
        set->words[word] |= byte_set_mask(word, start, start + size);
}

static inline bool byte_set_overlaps(const struct byte_set *set, unsigned start, unsigned size) {
    for (unsigned word = start / 64; word * 64 < start + size; word++)
        if (set->words[word] & byte_set_mask(word, start, start + size))
            return true;
    return false;
}

static inline bool byte_set_has(const struct byte_set *set, unsigned offset) {
    return set->words[offset / 64] >> offset % 64 & 1;
}
