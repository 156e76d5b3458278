#include "cli/text_file.h"

#include "base/file.h"

#include <string.h>

#define UTF8_MARK "\xef\xbb\xbf"

enum { MAX_TEXT_SIZE = 16 << 20 };
enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_BITS = 10, PLANE_1 = 0x10000 };

static bool starts_with(const struct buffer *bytes, const char *mark) {
    return strncmp((const char *)bytes->data, mark, strlen(mark)) == 0;
}

static void append_utf8(struct buffer *out, uint32_t code) {
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t more = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= PLANE_1);
    uint8_t *at = buffer_extend(out, more + 1);
    for (size_t i = more; i > 0; i--, code >>= 6)
        at[i] = 0x80 | (code & 0x3f);
    at[0] = leads[more] | code;
}

/* 0 past the end. */
static uint32_t unit_at(const struct buffer *bytes, size_t at) {
    bool big_endian = bytes->data[0] == 0xfe;
    return at < bytes->size ? bytes->data[at + !big_endian] << 8 | bytes->data[at + big_endian] : 0;
}

static bool is_surrogate(uint32_t unit, uint32_t first) {
    return unit >> SURROGATE_BITS == first >> SURROGATE_BITS;
}

/* iconv() would load a module of the C library, which a bundle does not carry. */
static bool convert_utf16(const struct buffer *bytes, struct buffer *out) {
    buffer_append(out, "", 0);
    for (size_t at = 2; at + 1 < bytes->size; at += 2) {
        uint32_t code = unit_at(bytes, at);
        uint32_t next = unit_at(bytes, at + 2);
        if (is_surrogate(code, HIGH_SURROGATE) && is_surrogate(next, LOW_SURROGATE)) {
            code = PLANE_1 + ((code - HIGH_SURROGATE) << SURROGATE_BITS) + (next - LOW_SURROGATE);
            at += 2;
        } else if (is_surrogate(code, HIGH_SURROGATE) || is_surrogate(code, LOW_SURROGATE)) {
            return false;
        }
        append_utf8(out, code);
    }
    return bytes->size % 2 == 0;
}

bool text_file_read(const char *path, struct buffer *out, struct error *err) {
    AUTO_BUFFER struct buffer bytes = {0};
    if (!file_read(path, MAX_TEXT_SIZE, &bytes, err))
        return false;
    bool ok = true;
    if (starts_with(&bytes, "\xff\xfe") || starts_with(&bytes, "\xfe\xff")) {
        ok = convert_utf16(&bytes, out);
    } else {
        size_t skip = starts_with(&bytes, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
        buffer_append(out, bytes.data + skip, bytes.size - skip);
    }
    return (ok && strlen((const char *)out->data) == out->size) ||
           error_set(err, "%s is not text: save it as UTF-8", path);
}
