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
    key = hash_bytes(key, property, strlen(property));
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
    *u64_map_at(&findings->by_key, key) = findings->count;
    *finding = (struct finding){property, key, .text = (char *)text.data};
    if (event) {
        finding->step = event->step;
        finding->pid = event->pid;
        finding->tid = event->tid;
    }
}

bool findings_have(const struct findings *findings, uint64_t key) {
    return u64_map_get(&findings->by_key, key) != 0;
}

void findings_free(struct findings *findings) {
    for (size_t i = 0; i < findings->count; i++)
        free(findings->items[i].text);
    for (size_t i = 0; i < findings->observation_count; i++) {
        free(findings->observations[i].suite);
        free(findings->observations[i].name);
        free(findings->observations[i].failure);
    }
    free(findings->items);
    free(findings->observations);
    u64_map_free(&findings->by_key);
    u64_map_free(&findings->by_name);
    *findings = (struct findings){0};
}

static uint64_t key_of(enum observation_kind kind, const char *suite, const char *name) {
    return hash_bytes(hash_bytes(kind, suite, strlen(suite) + 1), name, strlen(name));
}

uint64_t observation_key(const struct observation *observation) {
    return key_of(observation->kind, observation->suite, observation->name);
}

struct observation *findings_observe(struct findings *findings, enum observation_kind kind,
                                     const char *suite, const char *name) {
    uint64_t *number = u64_map_at(&findings->by_name, key_of(kind, suite, name));
    if (!*number) {
        *number = ++findings->observation_count;
        findings->observations =
            memory_grow(findings->observations, &findings->observation_capacity,
                        findings->observation_count, sizeof *findings->observations);
        findings->observations[*number - 1] =
            (struct observation){kind, memory_copy_string(suite), .name = memory_copy_string(name)};
    }
    return &findings->observations[*number - 1];
}

void observation_fail(struct observation *observation, const char *how) {
    if (!observation->failure)
        observation->failure = memory_copy_string(how);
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
            key = hash_number(key, (uint8_t)bytes[at]);
        at += skipped ? skipped : 1;
    }
    return key;
}
