#include "cli/print.h"
#include "report/run/event.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

void print_buffer(FILE *out, const struct buffer *text) {
    if (text->size)
        fwrite(text->data, 1, text->size, out);
}

void print_escaped(FILE *out, const char *text) {
    AUTO_BUFFER struct buffer escaped = {0};
    text_escape(&escaped, text, strlen(text));
    fwrite(escaped.data, 1, escaped.size, out);
}

static void print_line(const char *prefix, const char *text) {
    AUTO_BUFFER struct buffer line = {0};
    text_escape(&line, text, strlen(text));
    fflush(stdout);
    fprintf(stderr, "%s%s\n", prefix, (const char *)line.data);
}

void print_note(const char *format, ...) {
    AUTO_BUFFER struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_format_list(&text, format, args);
    va_end(args);
    print_line("rewind: ", (const char *)text.data);
}

void print_refusal(const struct error *err) {
    print_note("%s", err->message);
    if (*err->hint)
        print_line("        ", err->hint);
}

bool print_shows_progress(void) {
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

void print_progress(const char *format, ...) {
    if (!print_shows_progress())
        return;
    va_list args;
    va_start(args, format);
    fputs(CLEAR_LINE "rewind: ", stderr);
    vfprintf(stderr, format, args);
    va_end(args);
}

void print_progress_end(void) {
    if (print_shows_progress())
        fputs(CLEAR_LINE, stderr);
}

void print_words(FILE *out, const struct string_list *words) {
    AUTO_BUFFER struct buffer line = {0};
    text_quote_words(&line, words);
    print_buffer(out, &line);
}

/* Jansson leaves DEL and the C1 controls as they are, and a terminal may act on them. */
static void print_value(json_t *value, size_t flags) {
    enum { DELETE = 0x7f, C1_LEAD = 0xc2, LAST_C1 = 0x9f };
    AUTO_FREE char *text = json_dumps(value, flags);
    if (!text)
        abort();
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        bool is_c1 = at[0] == C1_LEAD && at[1] <= LAST_C1;
        at += is_c1;
        if (is_c1 || *at == DELETE)
            printf("\\u%04X", *at);
        else
            putchar_unlocked(*at);
    }
    json_decref(value);
}

void print_json(json_t *value) {
    print_value(value, JSON_INDENT(2));
    putchar('\n');
}

void print_json_item(json_t *item, size_t *count) {
    if (!item) {
        puts(*count ? "\n]" : "[]");
        return;
    }
    fputs((*count)++ ? ",\n  " : "[\n  ", stdout);
    print_value(item, 0);
}

static bool print_event(void *printed, uint64_t index UNUSED, const struct event *event) {
    print_json_item(event_to_json(event), printed);
    return !ferror(stdout);
}

bool print_json_events(struct trace *trace, struct trace_query query, struct error *err) {
    size_t printed = 0;
    if (!trace_visit(trace, query, print_event, &printed, err))
        return false;
    print_json_item(NULL, &printed);
    return true;
}
