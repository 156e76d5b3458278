/* A hash map from 64-bit keys to 64-bit values. A missing key reads as 0, and a zeroed map is ready
 * to use. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

struct u64_map {
    struct u64_map_entry *entries;
    size_t count, capacity; /* the capacity is 0, or a power of two at least twice the count */
};

#define AUTO_U64_MAP CLEANUP(u64_map_free)

uint64_t u64_map_get(const struct u64_map *map, uint64_t key);
/* The pointer is good until the next call of this function. */
uint64_t *u64_map_at(struct u64_map *map, uint64_t key);
/* *out starts empty. */
void u64_map_copy(struct u64_map *out, const struct u64_map *map);
void u64_map_free(struct u64_map *map);

/* Make one key of several things. Different things give the same key only by rare chance. */
uint64_t hash_number(uint64_t key, uint64_t number);
uint64_t hash_bytes(uint64_t key, const void *data, size_t size);
