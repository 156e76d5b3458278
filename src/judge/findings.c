#include "judge/findings.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TEXT = 600 };

struct finding *findings_add(struct findings *findings, const char *property, uint64_t key,
                             const struct event *event, const char *format, ...) {
    key = tally_key_bytes(key, property, strlen(property));
    if (findings_have(findings, key) || findings->count == FINDINGS_MAX)
        return NULL;
    AUTO_BUFFER struct buffer raw = {0};
    va_list args;
    va_start(args, format);
    buffer_format_list(&raw, format, args);
    va_end(args);
    struct buffer text = {0};
    text_escape(&text, raw.data, raw.size < LONGEST_TEXT ? raw.size : LONGEST_TEXT);
    buffer_format(&text, "%s", raw.size > LONGEST_TEXT ? "..." : "");

    findings->items = memory_grow(findings->items, &findings->capacity, findings->count + 1,
                                  sizeof *findings->items);
    struct finding *finding = &findings->items[findings->count++];
    *tally_at(&findings->by_key, key) = findings->count;
    *finding = (struct finding){property, key, .text = (char *)text.data};
    if (event) {
        finding->step = event->step;
        finding->pid = event->pid;
        finding->tid = event->tid;
    }
    return finding;
}

bool findings_have(const struct findings *findings, uint64_t key) {
    return tally_get(&findings->by_key, key) != 0;
}

void findings_free(struct findings *findings) {
    for (size_t i = 0; i < findings->count; i++) {
        free(findings->items[i].text);
        free(findings->items[i].test);
    }
    for (size_t i = 0; i < findings->sighting_count; i++)
        free(findings->sightings[i].name);
    free(findings->items);
    free(findings->sightings);
    tally_free(&findings->by_key);
    tally_free(&findings->by_name);
    *findings = (struct findings){0};
}

static bool starts_with(const char *text, size_t size, const char *start) {
    return size >= strlen(start) && memcmp(text, start, strlen(start)) == 0;
}

/* How many bytes at `text` could be others in another run. */
static size_t varying_size(const char *text, size_t size) {
    size_t end = 0;
    if (starts_with(text, size, "/tmp/") || starts_with(text, size, "/dev/shm/")) {
        end = strlen(text[1] == 't' ? "/tmp/" : "/dev/shm/");
        while (end < size && text[end] != '/' && isgraph((unsigned char)text[end]))
            end++;
    } else if (starts_with(text, size, "0x")) {
        for (end = 2; end < size && isxdigit((unsigned char)text[end]);)
            end++;
    } else if (isdigit((unsigned char)*text) || *text == '-') {
        end = 1;
    }
    return end;
}

uint64_t findings_loose_key(uint64_t key, const void *text, size_t size) {
    const char *bytes = text;
    for (size_t at = 0; at < size;) {
        size_t skipped = varying_size(bytes + at, size - at);
        if (!skipped)
            key = tally_key(key, (uint8_t)bytes[at]);
        at += skipped ? skipped : 1;
    }
    return key;
}
