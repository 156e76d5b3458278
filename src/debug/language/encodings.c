#include "debug/language/encodings.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>

void encoding_append_utf8(struct buffer *out, uint32_t code_point) {
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    unsigned more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    uint8_t *bytes = buffer_extend(out, more + 1);
    for (unsigned i = more; i > 0; i--, code_point >>= 6)
        bytes[i] = 0x80 | (code_point & 0x3f);
    bytes[0] = (uint8_t)(leads[more] | code_point);
}

void encoding_append_unescaped(struct buffer *out, const char *text, size_t size) {
    enum { HEX = 16 };
    buffer_extend(out, 0);
    for (size_t i = 0; i < size; i++) {
        bool is_escape = text[i] == '%' && i + 2 < size && isxdigit((uint8_t)text[i + 1]) &&
                         isxdigit((uint8_t)text[i + 2]);
        *buffer_extend(out, 1) =
            is_escape ? (uint8_t)strtol((char[]){text[i + 1], text[i + 2], 0}, NULL, HEX)
                      : (uint8_t)text[i];
        i += is_escape ? 2 : 0;
    }
}
