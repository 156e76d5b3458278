/* SHA-256, which names everything that is stored by content. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DIGEST_SIZE = 32, DIGEST_HEX_SIZE = 2 * DIGEST_SIZE + 1 };

struct digest {
    uint8_t bytes[DIGEST_SIZE];
};

/* A hash in progress. It owns nothing, so it may be copied or dropped. */
struct hasher {
    uint64_t state[14];
};

void hasher_init(struct hasher *hasher);
void hasher_add(struct hasher *hasher, const void *data, size_t size);
void hasher_add_u64(struct hasher *hasher, uint64_t value);
/* Adds the length first, so that neighbouring strings cannot run together. */
void hasher_add_string(struct hasher *hasher, const char *text);
struct digest hasher_finish(struct hasher *hasher);

struct digest digest_of(const void *data, size_t size);
bool digest_equal(const struct digest *a, const struct digest *b);
/* Enough of it to be the key of a u64_map. */
uint64_t digest_key(const struct digest *digest);

/* Returns `hex`. */
char *digest_to_hex(const struct digest *digest, char hex[DIGEST_HEX_SIZE]);
/* Accepts exactly 64 lower-case hex digits. */
bool digest_from_hex(struct digest *digest, const char *hex);
