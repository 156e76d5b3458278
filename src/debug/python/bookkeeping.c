/* An instruction of the interpreter nearly always does the same job. So each is judged by what its
 * first few accesses touch, and memory need not be read for the rest. */
#include "debug/python/bookkeeping.h"

enum {
    ALIGNMENT = 16,
    POOL_HEADER = 48,
    SMALL_COUNT = 1 << 20,
    VOTES = 6,
    /* What each look adds. */
    LOOKED = 1,
    FOR = 1 << 8,
    AGAINST = 1 << 16,
};

void python_bookkeeping_free(struct python_bookkeeping *self) {
    u64_map_free(&self->votes);
    u64_map_free(&self->types);
}

static bool is_type(struct python_bookkeeping *self, uint64_t address) {
    if (address % PYTHON_WORD || address < ENGINE_PAGE_SIZE)
        return false;
    uint64_t *known = u64_map_at(&self->types, address);
    *known = *known ?: 1U + python_is_type(self->py, address);
    return *known == 2;
}

/* A header ends with a count and a type. The 16 bytes before those are the collector's, or in a
 * free-threaded build the rest of the header. A type after a pointer is a freed object's, or else a
 * class that the program has stored. */
static uint64_t vote(struct python_bookkeeping *self, uint64_t address) {
    uint64_t words[4];
    python_read(self->py, address - address % ALIGNMENT, 0, words, sizeof words);
    for (size_t i = 0; i < ARRAY_LENGTH(words); i += 2)
        if (is_type(self, words[i + 1]))
            return words[i] < SMALL_COUNT ? FOR : 0;
    return AGAINST;
}

bool python_is_bookkeeping(struct python_bookkeeping *self, const struct engine_access *access) {
    uint64_t pool_size = self->py->minor == 9 ? 1 << 12 : 1 << 14;
    if (!self->py->free_threaded && access->address % pool_size < POOL_HEADER)
        return true;
    uint64_t *votes = u64_map_at(&self->votes, access->rip);
    if ((uint8_t)*votes < VOTES)
        *votes += LOOKED + vote(self, access->address);
    return (uint8_t)(*votes / FOR) >= (uint8_t)(*votes / AGAINST);
}
