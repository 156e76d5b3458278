/* A search's report as JUnit XML: one test case for the search, and one for each that it saw. */
#include "base/units.h"
#include "report/check/views.h"
#include "store/names.h"

#include <inttypes.h>
#include <string.h>

/* XML cannot hold most control characters, nor U+FFFE and U+FFFF, even as references. */
static void add_xml(struct buffer *out, const char *text) {
    static const char special[] = "&<>\"\n\t";
    static const char *const spellings[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#10;", "&#9;"};
    for (size_t left = strlen(text), size; left > 0; text += size, left -= size) {
        size = text_character_size((const uint8_t *)text, left);
        if (strchr(special, *text)) {
            buffer_format(out, "%s", spellings[strchr(special, *text) - special]);
        } else if (size == 0 || (uint8_t)*text < ' ' || strncmp(text, "\xef\xbf\xbe", 3) == 0 ||
                   strncmp(text, "\xef\xbf\xbf", 3) == 0) {
            buffer_format(out, "\\x%02x", (uint8_t)*text);
            size = 1;
        } else {
            buffer_append(out, text, size);
        }
    }
}

struct suite {
    const struct redaction *redaction;
    struct buffer cases;
    size_t tests, failures, skipped;
};

struct test_case {
    const char *suite, *name;
    const char *element; /* "failure", "skipped", or NULL if it passed */
    const char *message, *body;
    uint64_t ns;
};

/* Reporters want it on every element, and Jenkins's schema allows three decimals. */
static void add_time(struct buffer *out, uint64_t ns) {
    buffer_format(out, " time=\"%.3f\"", (double)ns / NS_PER_SECOND);
}

static void add_attribute(struct suite *suite, const char *text) {
    AUTO_FREE char *clean = redact_text(suite->redaction, text);
    add_xml(&suite->cases, clean);
}

static void add_case(struct suite *suite, struct test_case test) {
    struct buffer *out = &suite->cases;
    suite->tests++;
    buffer_format(out, "    <testcase classname=\"");
    add_attribute(suite, test.suite);
    buffer_format(out, "\" name=\"");
    add_attribute(suite, test.name);
    buffer_format(out, "\"");
    add_time(out, test.ns);
    if (!test.element) {
        buffer_format(out, "/>\n");
        return;
    }
    ++*(strcmp(test.element, "failure") == 0 ? &suite->failures : &suite->skipped);
    buffer_format(out, ">\n      <%s message=\"", test.element);
    add_attribute(suite, test.message);
    buffer_format(out, "\">");
    add_xml(out, test.body);
    buffer_format(out, "</%s>\n    </testcase>\n", test.element);
}

static void add_observation(struct suite *suite, const struct observation *observation,
                            const struct observation_count *count) {
    char id[DIGEST_HEX_SIZE];
    if (observation->kind == OBSERVATION_SOMETIMES) {
        add_case(suite, (struct test_case){"sometimes", observation->name,
                                           observation->satisfied ? NULL : "skipped",
                                           "no run satisfied it", "", 0});
        return;
    }
    if (observation->kind == OBSERVATION_PATTERN) {
        if (!observation->satisfied)
            add_case(suite, (struct test_case){"property", observation->name, "skipped",
                                               "it matched no file in any run", "", 0});
        return;
    }
    AUTO_FREE char *body =
        memory_format("It failed in %" PRIu64 " of %" PRIu64 " runs. To see the first again:\n"
                      "  rewind replay %s\n",
                      count->failures, count->runs, names_shorten(&count->first_failure, id));
    add_case(suite, (struct test_case){*observation->suite ? observation->suite : "tests",
                                       observation->name, observation->failure ? "failure" : NULL,
                                       observation->failure, body, 0});
}

void check_report_junit(struct buffer *out, const struct check_report *report) {
    const struct verdict_counts *verdicts = &report->verdicts;
    struct suite suite = {.redaction = &report->redaction};
    AUTO_FREE char *command = check_report_command(report);
    AUTO_FREE char *headline = check_report_headline(report);
    AUTO_BUFFER struct buffer text = {0};
    check_report_text(&text, report);
    const char *unfinished = report->stopped ? "skipped" : NULL;
    add_case(&suite, (struct test_case){
                         "rewind.check", command, report->failure ? "failure" : unfinished,
                         report->failure ?: headline, (const char *)text.data, report->virtual_ns});
    for (size_t i = 0; i < verdicts->seen.observation_count; i++)
        add_observation(&suite, &verdicts->seen.observations[i], &verdicts->counts[i]);
    AUTO_BUFFER struct buffer totals = {0};
    buffer_format(&totals, "tests=\"%zu\" failures=\"%zu\" errors=\"0\"", suite.tests,
                  suite.failures);
    add_time(&totals, report->virtual_ns);
    const char *counts = (const char *)totals.data;
    buffer_format(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n"
                  "  <testsuite name=\"rewind check\" %s skipped=\"%zu\">\n%s  </testsuite>\n"
                  "</testsuites>\n",
                  counts, counts, suite.skipped, (const char *)suite.cases.data);
    buffer_free(&suite.cases);
}
