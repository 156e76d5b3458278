/* Parses the marks that the SDKs write to /dev/rewind. docs/properties.md has the format, which
 * only grows. */
#pragma once

#include "base/buffer.h"
#include "trace/event.h"

enum mark_kind {
    MARK_ALWAYS,
    MARK_SOMETIMES,
    MARK_UNREACHABLE,
    MARK_TEST_BEGIN,
    MARK_TEST_END,
    MARK_POINT,
    MARK_KIND_COUNT,
};

/* It borrows the event's bytes. */
struct mark {
    enum mark_kind kind;
    bool ok;                 /* the condition was true, or the test passed */
    struct event_part place; /* "FILE:LINE", or empty */
    struct event_part name;
};

/* Returns false for any other event, a program's own marks and those of a later version too. */
bool mark_parse(struct mark *out, const struct event *event);
const char *mark_kind_name(enum mark_kind kind);
bool mark_is_broken_assertion(const struct mark *mark);
/* Appends one line, as in `always "the books balance" is false at bank.c:40`. */
void mark_describe(struct buffer *out, const struct mark *mark);
