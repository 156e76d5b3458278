#include "json_text.h"

#include "launch.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { ESCAPE_SIZE = 6, HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_BITS = 10 };

/* The value of a \uXXXX, or 0. */
static uint32_t read_unit(const char *text) {
    if (text[0] != '\\' || text[1] != 'u')
        return 0;
    char digits[ESCAPE_SIZE] = "";
    for (size_t i = 2; i < ESCAPE_SIZE; i++) {
        if (!isxdigit((unsigned char)text[i]))
            return 0;
        digits[i - 2] = text[i];
    }
    return (uint32_t)strtoul(digits, NULL, 16);
}

static char *put_utf8(char *out, uint32_t code) {
    static const uint8_t first[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(first[more] | code >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

static char *read_escape(char *out, const char **text) {
    static const char letters[] = "bfnrt";
    uint32_t code = read_unit(*text);
    if (!code) {
        const char *letter = strchr(letters, (*text)[1]);
        *out = (char)(letter ? "\b\f\n\r\t"[letter - letters] : (*text)[1]);
        *text += 2;
        return out + 1;
    }
    *text += ESCAPE_SIZE;
    uint32_t high = code - HIGH_SURROGATE;
    uint32_t low = read_unit(*text) - LOW_SURROGATE;
    if (high >> SURROGATE_BITS || low >> SURROGATE_BITS)
        return put_utf8(out, code);
    *text += ESCAPE_SIZE;
    return put_utf8(out, 0x10000 + (high << SURROGATE_BITS | low));
}

char *json_read_string(const char **text) {
    const char *start = *text + 1;
    const char *end = start;
    while (*end && *end != '"')
        end += *end == '\\' && end[1] ? 2 : 1;
    char *decoded = launch_resize(NULL, (size_t)(end - start) + 1);
    char *out = decoded;
    while (start < end) {
        if (*start == '\\' && start + 1 < end)
            out = read_escape(out, &start);
        else
            *out++ = *start++;
    }
    *out = '\0';
    *text = *end ? end + 1 : end;
    return decoded;
}

char *json_find_string(const char *text, const char *key) {
    char *quoted = launch_format("\"%s\":", key);
    const char *value = strstr(text, quoted);
    value = value ? value + strlen(quoted) : "";
    value += strspn(value, " ");
    free(quoted);
    return *value == '"' ? json_read_string(&value) : NULL;
}
