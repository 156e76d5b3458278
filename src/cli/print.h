/* Writing for people and for scripts. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "trace/reader.h"

#include <stdio.h>

/* One line on standard error, after "rewind: ". Control characters are escaped. */
__attribute__((format(printf, 1, 2))) void print_note(const char *format, ...);
void print_refusal(const struct error *err);

/* A line on standard error that the next replaces. It appears only on a terminal. */
__attribute__((format(printf, 1, 2))) void print_progress(const char *format, ...);
void print_progress_end(void);
bool print_shows_progress(void);

void print_buffer(FILE *out, const struct buffer *text);
void print_escaped(FILE *out, const char *text);
/* As a shell would read them back. */
void print_words(FILE *out, const struct string_list *words);

/* Prints the value on standard output and releases it. */
void print_json(json_t *value);

/* For an array too long to hold: call this with each item, then with NULL. *count starts at 0. */
void print_json_item(json_t *item, size_t *count);
/* Prints the events as such an array. */
bool print_json_events(struct trace *trace, struct trace_query query, struct error *err);
