#include "nix/hash.h"

#include <limits.h>
#include <string.h>

enum { BASE32_BITS = 5, BASE64_BITS = 6, BASE64_DIGITS = 43, HASH_BITS = DIGEST_SIZE * CHAR_BIT };

static const char base32[] = "0123456789abcdfghijklmnpqrsvwxyz";
static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* The hash is a little-endian number, whose highest digit comes first. */
char *nix_hash_format(const struct digest *hash, char text[NIX_HASH_SIZE]) {
    char *at = stpcpy(text, NIX_HASH_PREFIX);
    for (unsigned digit = NIX_BASE32_DIGITS; digit-- > 0;) {
        unsigned value = 0;
        for (unsigned i = 0, bit = digit * BASE32_BITS; i < BASE32_BITS && bit < HASH_BITS;
             i++, bit++)
            value |= (hash->bytes[bit / CHAR_BIT] >> bit % CHAR_BIT & 1U) << i;
        *at++ = base32[value];
    }
    *at = '\0';
    return text;
}

const char *nix_hash_name(const char *name, char text[NIX_HASH_SIZE]) {
    struct digest hash = digest_of(name, strlen(name));
    return nix_hash_format(&hash, text) + strlen(NIX_HASH_PREFIX);
}

/* Fails for a bit beyond the hash. */
static bool set_bit(struct digest *out, unsigned bit, unsigned shift) {
    if (bit >= HASH_BITS)
        return false;
    out->bytes[bit / CHAR_BIT] |= 1U << shift;
    return true;
}

static bool parse_base32(struct digest *out, const char *text) {
    for (unsigned digit = NIX_BASE32_DIGITS; digit-- > 0; text++) {
        unsigned value = (unsigned)(strchr(base32, *text) - base32);
        for (unsigned i = 0, bit = digit * BASE32_BITS; i < BASE32_BITS; i++, bit++)
            if (value >> i & 1U && !set_bit(out, bit, bit % CHAR_BIT))
                return false;
    }
    return true;
}

static bool parse_base64(struct digest *out, const char *text) {
    for (unsigned bit = 0; *text != '='; text++) {
        unsigned value = (unsigned)(strchr(base64, *text) - base64);
        for (unsigned i = BASE64_BITS; i-- > 0; bit++)
            if (value >> i & 1U && !set_bit(out, bit, CHAR_BIT - 1 - bit % CHAR_BIT))
                return false;
    }
    return true;
}

bool nix_hash_parse(struct digest *out, const char *text) {
    size_t prefix = strlen(NIX_HASH_PREFIX);
    if (strncmp(text, NIX_HASH_PREFIX, prefix) != 0 && strncmp(text, "sha256-", prefix) != 0)
        return false;
    text += prefix;
    *out = (struct digest){0};
    if (strspn(text, base32) == NIX_BASE32_DIGITS && !text[NIX_BASE32_DIGITS])
        return parse_base32(out, text);
    if (strspn(text, base64) == BASE64_DIGITS && strcmp(text + BASE64_DIGITS, "=") == 0)
        return parse_base64(out, text);
    return digest_from_hex(out, text);
}
