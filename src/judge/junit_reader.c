#include "judge/junit_reader.h"

#include "base/buffer.h"

#include <expat.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_DETAIL = 2000 };

struct junit_reader {
    XML_Parser parser;
    struct findings *findings;
    bool failed, is_report;
    /* The test case in hand, if `name` is not NULL. */
    char *suite, *name;
    bool skipped, broke, in_detail;
    struct buffer message, detail;
};

static const char *attribute(const XML_Char **attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return "";
}

/* Maven's Surefire has the last four, for a test that it ran again. */
static bool is_failure(const char *element) {
    static const char *const names[] = {"failure",    "error",        "flakyFailure",
                                        "flakyError", "rerunFailure", "rerunError"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (strcmp(element, names[i]) == 0)
            return true;
    return false;
}

static void drop_case(struct junit_reader *reader) {
    free(reader->suite);
    free(reader->name);
    reader->suite = reader->name = NULL;
    reader->skipped = reader->broke = reader->in_detail = false;
    buffer_truncate(&reader->message, 0);
    buffer_truncate(&reader->detail, 0);
}

static void begin_element(void *context, const XML_Char *element, const XML_Char **attributes) {
    struct junit_reader *reader = context;
    reader->is_report |= strcmp(element, "testsuites") == 0 || strcmp(element, "testsuite") == 0;
    if (strcmp(element, "testcase") == 0) {
        drop_case(reader);
        reader->suite = memory_copy_string(attribute(attributes, "classname"));
        reader->name = memory_copy_string(attribute(attributes, "name"));
        /* CTest and GoogleTest may say this, and nothing more. */
        const char *status = attribute(attributes, "status");
        reader->skipped = strcmp(status, "disabled") == 0 || strcmp(status, "notrun") == 0;
    } else if (strcmp(element, "skipped") == 0) {
        reader->skipped = true;
    } else if (reader->name && is_failure(element) && !reader->broke) {
        reader->broke = reader->in_detail = true;
        buffer_format(&reader->message, "%.*s", KEPT_DETAIL, attribute(attributes, "message"));
    } else if (reader->broke && strcmp(element, "system-out") == 0) {
        /* CTest says why a test failed only here. */
        reader->in_detail = reader->detail.size == 0;
    }
}

static void add_text(void *context, const XML_Char *text, int size) {
    struct junit_reader *reader = context;
    if (reader->in_detail && reader->detail.size < KEPT_DETAIL)
        buffer_append(&reader->detail, text, size < KEPT_DETAIL ? (size_t)size : KEPT_DETAIL);
}

/* gotestsum's message is always "Failed", and its detail starts with Go's own headings. */
static const char *first_words(const struct junit_reader *reader) {
    const char *text = (const char *)reader->message.data;
    if ((*text && strcmp(text, "Failed") != 0) || reader->detail.size == 0)
        return text;
    text = (const char *)reader->detail.data;
    for (;; text += strcspn(text, "\n")) {
        text += strspn(text, " \t\n");
        if (strncmp(text, "=== ", strlen("=== ")) != 0)
            return text;
    }
}

static void end_case(struct junit_reader *reader) {
    if (reader->skipped && !reader->broke)
        return;
    const char *suite = strcmp(reader->suite, reader->name) == 0 ? "" : reader->suite;
    struct sighting *sighting =
        findings_sight(reader->findings, SIGHTING_TEST_CASE, suite, reader->name);
    if (!reader->broke)
        return;
    const char *words = first_words(reader);
    AUTO_FREE char *line = memory_format("%.*s", (int)strcspn(words, "\n"), words);
    sighting_fail(sighting, *line ? line : "failed");
    findings_add(reader->findings, FINDING_TEST, sighting_key(sighting), NULL,
                 "the test %s%s%s fails%s%s", suite, *suite ? "." : "", reader->name,
                 *line ? ": " : "", line);
}

static void end_element(void *context, const XML_Char *element) {
    struct junit_reader *reader = context;
    reader->in_detail = false;
    if (reader->name && strcmp(element, "testcase") == 0) {
        end_case(reader);
        drop_case(reader);
    }
}

struct junit_reader *junit_reader_create(struct findings *findings) {
    struct junit_reader *reader = memory_new(1, sizeof *reader);
    reader->findings = findings;
    reader->parser = XML_ParserCreate(NULL);
    if (!reader->parser)
        abort(); /* as the other allocators do */
    XML_SetUserData(reader->parser, reader);
    XML_SetElementHandler(reader->parser, begin_element, end_element);
    XML_SetCharacterDataHandler(reader->parser, add_text);
    return reader;
}

void junit_reader_feed(struct junit_reader *reader, const void *data, size_t size) {
    reader->failed =
        reader->failed || XML_Parse(reader->parser, data, (int)size, false) != XML_STATUS_OK;
}

bool junit_reader_finish(struct junit_reader *reader, struct error *err) {
    bool ok = true;
    if (reader->failed || XML_Parse(reader->parser, "", 0, true) != XML_STATUS_OK)
        ok = error_set(err, "line %lu: %s", XML_GetCurrentLineNumber(reader->parser),
                       XML_ErrorString(XML_GetErrorCode(reader->parser)));
    else if (!reader->is_report)
        ok = error_set(err, "it has no <testsuite>");
    drop_case(reader);
    buffer_free(&reader->message);
    buffer_free(&reader->detail);
    XML_ParserFree(reader->parser);
    free(reader);
    return ok;
}
