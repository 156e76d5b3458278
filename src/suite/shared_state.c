#include "suite/shared_state.h"

#include <stdlib.h>

/* What more tests than this use says nothing about any two of them. */
enum { MAX_USERS = 6, MAX_RESOURCES = 1 << 18 };

struct resource {
    bool is_file;
    size_t count; /* one more than MAX_USERS once there are too many */
    struct {
        uint32_t test;
        bool changes;
    } users[MAX_USERS];
};

struct ranked_pair {
    struct test_pair pair;
    uint64_t rank; /* the lowest is the likeliest */
};

void shared_state_add(struct shared_state *state, uint64_t key, size_t test, bool changes,
                      bool is_file) {
    uint64_t number = u64_map_get(&state->by_key, key);
    if (!number) {
        if (state->by_key.count == MAX_RESOURCES)
            return;
        buffer_append(&state->resources, &(struct resource){.is_file = is_file},
                      sizeof(struct resource));
        number = *u64_map_at(&state->by_key, key) =
            BUFFER_COUNT(&state->resources, struct resource);
    }
    struct resource *resource = (struct resource *)state->resources.data + number - 1;
    size_t i = 0;
    while (i < resource->count && i < MAX_USERS && resource->users[i].test != test)
        i++;
    resource->count += i == resource->count;
    if (i < MAX_USERS) {
        resource->users[i].test = (uint32_t)test;
        resource->users[i].changes |= changes;
    }
}

/* Neighbours share pages merely because the runner's records of them lie side by side. */
static uint64_t rank_of(const struct resource *resource, struct test_pair pair) {
    uint32_t distance =
        pair.first > pair.second ? pair.first - pair.second : pair.second - pair.first;
    return resource->is_file ? resource->count : (uint64_t)(UINT32_MAX - distance) + MAX_USERS;
}

static int compare_ranks(const void *a, const void *b) {
    const struct ranked_pair *x = a;
    const struct ranked_pair *y = b;
    if (x->rank != y->rank)
        return x->rank < y->rank ? -1 : 1;
    if (x->pair.first != y->pair.first)
        return x->pair.first < y->pair.first ? -1 : 1;
    return (x->pair.second > y->pair.second) - (x->pair.second < y->pair.second);
}

static void rank_pairs(const struct resource *resource, struct buffer *out) {
    for (size_t i = 0; resource->count <= MAX_USERS && i < resource->count; i++) {
        for (size_t j = 0; resource->users[i].changes && j < resource->count; j++) {
            struct test_pair pair = {resource->users[i].test, resource->users[j].test,
                                     resource->is_file};
            if (i != j)
                buffer_append(out, &(struct ranked_pair){pair, rank_of(resource, pair)},
                              sizeof(struct ranked_pair));
        }
    }
}

void shared_state_list_pairs(const struct shared_state *state, size_t limit, struct buffer *out) {
    AUTO_BUFFER struct buffer all = {0};
    AUTO_U64_MAP struct u64_map listed = {0};
    for (size_t i = 0; i < BUFFER_COUNT(&state->resources, struct resource); i++)
        rank_pairs((const struct resource *)state->resources.data + i, &all);
    struct ranked_pair *ranked = (struct ranked_pair *)all.data;
    size_t count = BUFFER_COUNT(&all, *ranked);
    if (count)
        qsort(ranked, count, sizeof *ranked, compare_ranks);
    for (size_t i = 0; i < count && listed.count < limit; i++)
        if ((*u64_map_at(&listed, hash_number(ranked[i].pair.first, ranked[i].pair.second)))++ == 0)
            buffer_append(out, &ranked[i].pair, sizeof ranked[i].pair);
}

void shared_state_free(struct shared_state *state) {
    buffer_free(&state->resources);
    u64_map_free(&state->by_key);
}
