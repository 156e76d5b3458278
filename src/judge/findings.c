#include "judge/findings.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TEXT = 600 };

/* Parts of a text have been escaped already, so backslashes are left as they are. */
static void add_printable(struct buffer *out, const uint8_t *data, size_t size) {
    for (const uint8_t *backslash; (backslash = memchr(data, '\\', size));) {
        text_escape(out, data, (size_t)(backslash - data));
        buffer_append(out, backslash, 1);
        size -= (size_t)(backslash + 1 - data);
        data = backslash + 1;
    }
    text_escape(out, data, size);
}

void findings_add(struct findings *findings, const char *property, uint64_t key,
                  const struct event *event, const char *format, ...) {
    key = tally_key_bytes(key, property, strlen(property));
    if (findings_have(findings, key) || findings->count == FINDINGS_MAX)
        return;
    AUTO_BUFFER struct buffer raw = {0};
    va_list args;
    va_start(args, format);
    buffer_format_list(&raw, format, args);
    va_end(args);
    struct buffer text = {0};
    add_printable(&text, raw.data, raw.size < LONGEST_TEXT ? raw.size : LONGEST_TEXT);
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
}

bool findings_have(const struct findings *findings, uint64_t key) {
    return tally_get(&findings->by_key, key) != 0;
}

void findings_free(struct findings *findings) {
    for (size_t i = 0; i < findings->count; i++)
        free(findings->items[i].text);
    for (size_t i = 0; i < findings->sighting_count; i++) {
        free(findings->sightings[i].suite);
        free(findings->sightings[i].name);
        free(findings->sightings[i].failure);
    }
    free(findings->items);
    free(findings->sightings);
    tally_free(&findings->by_key);
    tally_free(&findings->by_name);
    *findings = (struct findings){0};
}

static uint64_t key_of(enum sighting_kind kind, const char *suite, const char *name) {
    return tally_key_bytes(tally_key_bytes(kind, suite, strlen(suite) + 1), name, strlen(name));
}

uint64_t sighting_key(const struct sighting *sighting) {
    return key_of(sighting->kind, sighting->suite, sighting->name);
}

struct sighting *findings_sight(struct findings *findings, enum sighting_kind kind,
                                const char *suite, const char *name) {
    uint64_t *number = tally_at(&findings->by_name, key_of(kind, suite, name));
    if (!*number) {
        *number = ++findings->sighting_count;
        findings->sightings = memory_grow(findings->sightings, &findings->sighting_capacity,
                                          findings->sighting_count, sizeof *findings->sightings);
        findings->sightings[*number - 1] =
            (struct sighting){kind, memory_copy_string(suite), .name = memory_copy_string(name)};
    }
    return &findings->sightings[*number - 1];
}

void sighting_fail(struct sighting *sighting, const char *how) {
    if (!sighting->failure)
        sighting->failure = memory_copy_string(how);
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
